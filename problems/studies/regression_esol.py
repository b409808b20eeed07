"""Does the flip help a regression? Solubility (ESOL: Delaney 2004) from an indefinite and a definite similarity."""

import csv

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from kreinopt import KernelRegressorCV, KreinRidgeCV
from kreinopt.gram import Gram
from kreinopt.kernels import FingerprintKernel, fingerprints_from_smiles
from problems.studies._timing import data_folder, report, run_script

ALPHAS, CS = np.geomspace(1e-3, 1e2, 11), (0.1, 0.3, 1, 3, 10)
SCORING = "neg_mean_squared_error"


def load_esol():
    with (data_folder() / "molecules" / "ESOL.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    values = [float(row["measured log solubility in mols per litre"]) for row in rows]
    return fingerprints_from_smiles([row["smiles"].strip() for row in rows], labels=values)


def methods(y, inner):
    """Each is tuned on the training part alone, on the same grids and inner folds."""
    tube = {"C": [C * y.std() for C in CS], "epsilon": [0.1 * y.std()]}
    # KernelRidge has no intercept, so it gets centred targets.
    plain_ridge = GridSearchCV(
        KernelRidge(kernel="precomputed"), {"alpha": ALPHAS}, cv=inner, scoring=SCORING
    )
    return {
        "the mean": DummyRegressor(),
        "ridge, flipped, leave-one-out": KreinRidgeCV(ALPHAS),
        "ridge, flipped": KreinRidgeCV(ALPHAS, cv=inner, scoring=SCORING),
        "ridge, not flipped": TransformedTargetRegressor(
            plain_ridge, transformer=StandardScaler(with_std=False)
        ),
        "SVR, flipped": KernelRegressorCV(param_grid=tube, cv=inner, scoring=SCORING),
        "SVR, not flipped": GridSearchCV(SVR(kernel="precomputed"), tube, cv=inner, scoring=SCORING),
    }


def errors(K, y, groups, n_folds):
    by_method = {}
    for train, test in GroupKFold(n_folds, shuffle=True, random_state=0).split(K, y, groups):
        inner = list(GroupKFold(3, shuffle=True, random_state=0).split(train, groups=groups[train]))
        for name, model in methods(y[train], inner).items():
            predicted = model.fit(K[np.ix_(train, train)], y[train]).predict(K[np.ix_(test, train)])
            by_method.setdefault(name, []).append(root_mean_squared_error(y[test], predicted))
    figures = {"indefiniteness": Gram(K).spectrum.indefiniteness}
    for name, each in by_method.items():
        figures |= {name: np.mean(each), f"{name} ±": np.std(each)}
    return figures


def main(quick=False):
    molecules, rows = load_esol(), slice(150 if quick else None)

    def on(similarity):
        K = FingerprintKernel(similarity=similarity).fit_transform(molecules.fingerprints[rows])
        return lambda: errors(K, molecules.labels[rows], molecules.groups[rows], 2 if quick else 5)

    return report({f"RMSE on {name}": on(name) for name in ["simpson", "tanimoto"][: 1 if quick else 2]})


if __name__ == "__main__":
    run_script(main)
