"""Table 2 of Münch et al. (2022) on five Tox21 assays: all rows, ten kernels, folds grouped by molecule.

It takes most of an hour. Finished folds are kept in build/fusion, and a new run goes on from them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import ParameterGrid, StratifiedGroupKFold
from sklearn.svm import SVC
from sklearn.utils import compute_sample_weight

from kreinopt.baselines import EasyMKL, NearestNeighbour, SimpleMKL
from kreinopt.formulations import GramStack, Task
from kreinopt.kernels import FINGERPRINT_SIMILARITIES, FingerprintKernel
from problems.studies._data import TOX21_ASSAYS, load_tox21
from problems.studies._timing import run_script
from problems.studies.fusion_folds import (
    FOLDER,
    INDEFINITE,
    METRICS,
    TOL,
    VARIANTS,
    Row,
    askf_scores,
    majority,
    measure,
    print_table,
    run_parts,
)

TRUNCATED = [FINGERPRINT_SIMILARITIES.index(name) for name in INDEFINITE]
FUSIONS = [*VARIANTS, "AverageMKL", "AverageMKL, 7 PSD", "EasyMKL", "SimpleMKL"]

Setting = dict[str, Any]


@dataclass(frozen=True)
class Design:
    assays: tuple[str, ...] = TOX21_ASSAYS
    n_rows: int | None = None
    n_folds: int = 5
    n_components: int = 512
    svm_Cs: tuple[float, ...] = (1.0, 3.0, 10.0)
    askf_Cs: tuple[float, ...] = (0.1, 1.0, 10.0)
    gammas: tuple[float, ...] = (1.0, 100.0)
    lams: tuple[float, ...] = (0.1, 0.9)
    class_weights: tuple[str | None, ...] = ("balanced", None)


QUICK = Design(("SR-MMP",), 300, 2, 24, (1.0,), (0.1,), (1.0,), (0.5,), ("balanced",))


class Split:
    """The ten kernels of some training and test molecules, and one partial decomposition for all methods."""

    def __init__(self, X: np.ndarray, y: np.ndarray, X_test: np.ndarray, n_components: int) -> None:
        kernel = FingerprintKernel(similarity=FINGERPRINT_SIMILARITIES, dtype="float32")
        self.K, self.K_test, self.y = kernel.fit_transform(X), kernel.transform(X_test), y
        self.neighbour_scores = NearestNeighbour().fit(self.K, y).decision_function(self.K_test)
        self._stack, self._n_components = GramStack(self.K), n_components
        pool = self._stack.pool(n_components)
        self._untreated_test = self.K_test.copy(order="K")
        # From here on ASKF needs only the pool of K, and the other methods need PSD matrices.
        for m in TRUNCATED:
            Q, values = pool.vectors[:, pool.origins == m], pool.values[pool.origins == m]
            factor = Q * np.sqrt(np.abs(values))
            self.K[:, :, m] = factor @ factor.T
            self.K_test[:, :, m] = (self.K_test[:, :, m] @ Q * np.sign(values)) @ Q.T
        self._weights: list[float] = []
        self._scores: dict[Any, np.ndarray] = {}

    def askf(self, method: str, class_weight: str | None, **parameters: float) -> np.ndarray:
        task = Task(self._stack, 2.0 * self.y - 1, compute_sample_weight(class_weight, self.y))
        formulation = VARIANTS[method](n_components=self._n_components, **parameters)
        return askf_scores(formulation, task, self._untreated_test)

    def svm(self, weights: list[float], **parameters: Any) -> np.ndarray:
        """libsvm on a weighted sum of the kernels."""
        if weights != self._weights:
            self._weights = weights
            self._sums = [
                sum(w * K[:, :, m] for m, w in enumerate(weights) if w).astype(np.float64)
                for K in (self.K, self.K_test)
            ]
        model = SVC(kernel="precomputed", **parameters).fit(self._sums[0], self.y)
        return model.decision_function(self._sums[1])

    def scores(self, method: str, setting: Setting) -> np.ndarray:
        key = (method in VARIANTS and method, repr(setting))
        if key not in self._scores:
            self._scores[key] = self.askf(method, **setting) if method in VARIANTS else self.svm(**setting)
        return self._scores[key]


def candidates(split: Split, design: Design) -> dict[str, list[Setting]]:
    """Each method's grid. EasyMKL and SimpleMKL learn their kernel weights here."""

    def svms(*mixtures: np.ndarray) -> list[Setting]:
        grid = ParameterGrid({"C": design.svm_Cs, "class_weight": design.class_weights})
        return [{"weights": (d / d.sum()).tolist(), **setting} for d in mixtures for setting in grid]

    def learned(method: Callable[..., Any], **parameters: Any) -> np.ndarray:
        model = method(spectrum="clip", class_weight="balanced", tol=TOL, **parameters)
        return model.fit(split.K, split.y).kernel_weights_[0]

    single = np.eye(len(FINGERPRINT_SIMILARITIES))
    pooled = {"C": design.askf_Cs, "class_weight": design.class_weights}
    return {
        "libsvm, Tanimoto": svms(single[FINGERPRINT_SIMILARITIES.index("tanimoto")]),
        "best single kernel": svms(*single),
        "AverageMKL": svms(single.sum(axis=0)),
        "AverageMKL, 7 PSD": svms(np.delete(single, TRUNCATED, axis=0).sum(axis=0)),
        "EasyMKL": svms(*(learned(EasyMKL, lam=lam) for lam in design.lams)),
        "SimpleMKL": svms(learned(SimpleMKL)),
        "ASKF paper": list(ParameterGrid(pooled | {"gamma": design.gammas})),
        "ASKF static": list(ParameterGrid(pooled)),
        "ASKF minmax": list(ParameterGrid(pooled)),
    }


def tune(X: np.ndarray, y: np.ndarray, groups: np.ndarray, design: Design) -> list[Row]:
    """Fit on a third of the training molecules, and keep each method's best settings on the rest."""
    held, fitted = next(StratifiedGroupKFold(3, shuffle=True, random_state=0).split(X, y, groups))
    split, chosen = Split(X[fitted], y[fitted], X[held], design.n_components), []
    for method, grid in candidates(split, design).items():
        figures = [measure(y[held], split.scores(method, setting)) for setting in grid]
        for aim in ("auc", "accuracy"):
            best = int(np.argmax([figure[aim] for figure in figures]))
            chosen.append(
                {"method": method, "aim": aim, "setting": grid[best], "held_out": figures[best][aim]}
            )
    return chosen


def run_fold(assay: str, fold: int, design: Design) -> list[Row]:
    X, y, groups = _molecules(assay, design.n_rows)
    folds = StratifiedGroupKFold(design.n_folds, shuffle=True, random_state=0).split(X, y, groups)
    train, test = list(folds)[fold]
    chosen = tune(X[train], y[train], groups[train], design)
    split = Split(X[train], y[train], X[test], design.n_components)
    rows = [row | measure(y[test], split.scores(row["method"], row["setting"])) for row in chosen]
    untuned = [majority(y[train], y[test]), {"method": "NN", **measure(y[test], split.neighbour_scores)}]
    for aim in ("auc", "accuracy"):
        fusions = [row for row in rows if row["aim"] == aim and row["method"] in FUSIONS]
        best = max(fusions, key=lambda row: row["held_out"])
        rows += [best | {"method": "chosen fusion", "winner": best["method"]}]
        rows = [row | {"aim": aim} for row in untuned] + rows
    return rows


@cache
def _molecules(assay: str, n_rows: int | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    molecules = load_tox21(assay, n_rows=n_rows)
    return molecules.fingerprints, molecules.labels, molecules.groups


def main(quick: bool = False, folder: Path = FOLDER) -> pd.DataFrame:
    design = QUICK if quick else Design()
    # Folds go outermost, so that a run cut short covers every assay.
    parts = {
        (assay, fold): partial(run_fold, assay, fold, design)
        for fold in range(design.n_folds)
        for assay in design.assays
    }
    rows = run_parts("tox21", design, parts, None if quick else folder)
    for_auc = rows[rows["aim"] == "auc"]
    for metric in METRICS:
        print_table(f"{metric}, tuned for AUC", for_auc, metric)
    print_table("accuracy, tuned for accuracy", rows[rows["aim"] == "accuracy"], "accuracy")
    auc = for_auc.pivot(index=["data", "fold"], columns="method", values="auc")
    lead = auc.sub(auc["libsvm, Tanimoto"], axis=0)
    summary = pd.DataFrame(
        {"mean": lead.mean(), "standard error": lead.sem(), "folds ahead": (lead > 0).sum()}
    )
    print(f"\nAUC less that of libsvm on Tanimoto\n{summary.round(4).to_string()}")
    print(f"\nThe fusion that was chosen: {for_auc['winner'].value_counts().to_dict()}")
    return rows


if __name__ == "__main__":
    run_script(main)
