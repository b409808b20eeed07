"""The public data sets behind the fusion studies, read from the folder that KREINOPT_DATA names."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy.spatial.distance import cdist
from sklearn.preprocessing import KernelCenterer, StandardScaler

from problems.studies._timing import data_folder

MFEAT_VIEWS = ("fac", "fou", "kar", "mor", "pix", "zer")


class StackSplit(NamedTuple):
    K_train: np.ndarray
    y_train: np.ndarray
    K_test: np.ndarray
    y_test: np.ndarray


def mfeat_task(
    n_train: int = 300,
    *,
    seed: int = 0,
    ten_classes: bool = False,
    n_test: int | None = None,
    dtype: DTypeLike = "float64",
) -> StackSplit:
    """Six indefinite kernels of `n_train` random digits, and of `n_test` others (by default all)."""
    order = np.random.default_rng(seed).permutation(2000)
    train, test = order[:n_train], order[n_train:][:n_test]
    stack = np.empty((len(MFEAT_VIEWS), len(train) + len(test), len(train)), dtype)
    for matrix, name in zip(stack, MFEAT_VIEWS, strict=True):
        table = np.loadtxt(data_folder() / "mfeat" / f"mfeat-{name}.csv", delimiter=",", skiprows=1)
        X = StandardScaler().fit(table[train, :-1]).transform(table[np.r_[train, test], :-1])
        S = -(cdist(X, X[:n_train], "cityblock") ** 2) / 2
        S = KernelCenterer().fit(S[:n_train]).transform(S)
        matrix[...] = S / S.diagonal().mean()
    y = table[:, -1].astype(int) % (10 if ten_classes else 2)
    stack = np.moveaxis(stack, 0, 2)
    return StackSplit(stack[:n_train], y[train], stack[n_train:], y[test])
