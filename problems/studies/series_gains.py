"""What the accuracy on the UCR sets is due to: the step from distance to similarity, the flip, or fusing.

Every SVM here is one against the rest, with C = 10 over the kernel's variance and no tuning.
"""

import numpy as np
import pandas as pd
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from kreinopt import KreinSVC
from kreinopt.kernels import DoubleCenterer, TimeSeriesKernel, dtw_distances, spectrum_report
from problems.studies._timing import data_folder, run_script

SHARES = np.array([3, 3, 1, 1, 1])


def similarities(train: np.ndarray, test: np.ndarray, D: np.ndarray, D_test: np.ndarray) -> dict[str, tuple]:
    found = {}
    for name, square in (("squared", True), ("unsquared", False)):
        centring = DoubleCenterer(square=square)
        found[f"DTW, {name} centring"] = centring.fit_transform(D), centring.transform(D_test)
    found["DTW, exponential"] = np.exp(-D / D.mean()), np.exp(-D_test / D.mean())
    kernel = TimeSeriesKernel(stack=True)
    stacks = kernel.fit_transform(train), kernel.transform(test)
    found |= {name: tuple(stack[:, :, m] for stack in stacks) for m, name in enumerate(kernel.measure)}
    found["bags and elastic"] = tuple(stack @ (SHARES * [1, 0, 1, 0, 0]) for stack in stacks)
    found["all five"] = tuple(stack @ SHARES for stack in stacks)
    return found


def scores_of(name: str) -> pd.DataFrame:
    train, test = (np.loadtxt(data_folder() / f"ucr/{name}/{name}_{part}.tsv") for part in ("TRAIN", "TEST"))
    (X, y), (X_test, y_test) = ((part[:, 1:], part[:, 0].astype(int)) for part in (train, test))
    D, D_test = dtw_distances(X), dtw_distances(X_test, X)
    rows = {"DTW": {"nearest": np.mean(y[D_test.argmin(axis=1)] == y_test)}}
    for title, (K, K_test) in similarities(X, X_test, D, D_test).items():
        C = 10 / (K.diagonal().mean() - K.mean())
        models = {spectrum: KreinSVC(C=C, spectrum=spectrum) for spectrum in ("flip", "clip")}
        models["libsvm"] = OneVsRestClassifier(SVC(C=C, kernel="precomputed"))
        rows[title] = {key: model.fit(K, y).score(K_test, y_test) for key, model in models.items()}
        rows[title]["indefiniteness"] = spectrum_report(
            K - K.mean(0) - K.mean(1)[:, None] + K.mean()
        ).indefiniteness
    return pd.DataFrame(rows).T


def main(quick: bool = False) -> pd.DataFrame:
    published = pd.read_csv(data_folder() / "ucr" / "published-accuracies.csv", index_col=0)["1NN-DTW"]
    scores = {name: scores_of(name) for name in (["GunPoint"] if quick else published.index)}
    means = sum(scores.values()) / len(scores)
    print(means.round(4).to_string())
    apart = max(abs(table.loc["DTW", "nearest"] - published[name]) for name, table in scores.items())
    print(f"The nearest neighbour is at most {apart:.4f} from its published accuracy.")
    return means


if __name__ == "__main__":
    run_script(main)
