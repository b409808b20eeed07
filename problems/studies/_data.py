"""The public data sets behind the fusion studies, read from the folder that KREINOPT_DATA names.

mfeat: Duin, Multiple Features (UCI). Tox21: NIH NCATS, Tox21 Challenge 2014.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from kreinopt.kernels import KernelStack, Molecules, MultiViewData, View, fingerprints_from_smiles
from problems.studies._timing import data_folder

MFEAT_VIEWS = ("fac", "fou", "kar", "mor", "pix", "zer")
TOX21_ASSAYS = ("NR-AR", "NR-AhR", "NR-ER", "SR-ATAD5", "SR-MMP")


class StackSplit(NamedTuple):
    K_train: np.ndarray
    y_train: np.ndarray
    K_test: np.ndarray
    y_test: np.ndarray


def load_mfeat(*, ten_classes: bool = False) -> tuple[MultiViewData, np.ndarray]:
    """The raw views of 2,000 digits, sorted by digit, and the labels: the digit, or 0 for even and 1 for odd.

    For cross-validation, put `mfeat_kernels` before the classifier in a pipeline.
    """
    folder = data_folder() / "mfeat"
    tables = {v: np.loadtxt(folder / f"mfeat-{v}.csv", delimiter=",", skiprows=1) for v in MFEAT_VIEWS}
    digits = tables["fac"][:, -1].astype(int)
    views = MultiViewData({name: table[:, :-1] for name, table in tables.items()})
    return views, digits if ten_classes else digits % 2


def mfeat_kernels(*, dtype: DTypeLike = "float64") -> KernelStack:
    """For each view: standardise, square the city-block distances, centre, divide by the mean diagonal."""
    view = {"metric": "cityblock", "standardize": True, "square": True, "scale": "mean_diagonal"}
    return KernelStack({name: View(**view) for name in MFEAT_VIEWS}, dtype=dtype)


def mfeat_task(
    n_train: int = 300,
    *,
    seed: int = 0,
    ten_classes: bool = False,
    n_test: int | None = None,
    dtype: DTypeLike = "float64",
) -> StackSplit:
    """Six indefinite kernels of `n_train` random digits, and of `n_test` others (by default all)."""
    X, y = load_mfeat(ten_classes=ten_classes)
    n_test = len(y) - n_train if n_test is None else n_test
    if n_train < 2 or not 1 <= n_test <= len(y) - n_train:
        raise ValueError(f"Cannot take {n_train} training and {n_test} test rows from {len(y)} digits.")
    order = np.random.default_rng(seed).permutation(len(y))
    train, test = order[:n_train], order[n_train : n_train + n_test]
    kernels = mfeat_kernels(dtype=dtype)
    return StackSplit(kernels.fit_transform(X[train]), y[train], kernels.transform(X[test]), y[test])


def load_tox21(assay: str, *, n_rows: int | None = None, seed: int = 0) -> Molecules:
    """An assay's ECFP4 ``fingerprints``, ``labels`` (1 is active) and ``groups`` by molecule.

    `n_rows` draws that many rows of the file at random, and ``rows`` then counts within the draw. RDKit
    cannot read a row or two of each file; they are listed in ``rejected``.
    """
    if assay.upper() not in map(str.upper, TOX21_ASSAYS):
        raise ValueError(f"Unknown assay {assay!r}. Choose from: {', '.join(TOX21_ASSAYS)}.")
    # In SMILES, # is a triple bond.
    table = np.loadtxt(data_folder() / "tox21" / f"{assay.lower()}.smiles.gz", dtype=object, comments=None)
    if n_rows is not None:
        table = np.random.default_rng(seed).choice(table, n_rows, replace=False)
    return fingerprints_from_smiles(table[:, 0], labels=table[:, 2].astype(int), on_rejected="ignore")
