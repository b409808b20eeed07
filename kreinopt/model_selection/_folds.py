"""The outer folds, which score a method, and the inner ones, which tune it."""

from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold
from sklearn.utils import resample

from kreinopt.errors import InputError, either, option
from kreinopt.io import Dataset, listing

Splits = list[tuple[np.ndarray, np.ndarray]]

DEFAULT_FOLDS = 5
_FEW_SAMPLES = 400  # up to here five inner folds are cheap, and three would be noisy
# Kernels are compared on so many training samples, or on more where classes are many.
_SAMPLES_FOR_KERNEL, _SAMPLES_A_CLASS = 600, 15


def outer_splits(dataset: Dataset, folds: Any = None, seed: int = 0) -> Splits:
    """The dataset's own split if it has one and no folds are asked for, and otherwise stratified folds."""
    if np.iterable(folds):
        return [(np.asarray(train), np.asarray(test)) for train, test in folds]
    y, train = dataset.y, dataset.training_rows
    if folds is None and len(train) < len(y):
        test = np.setdiff1d(np.arange(len(y)), train)
        if (unseen := np.setdiff1d(y[test], y[train])).size:
            raise InputError(
                f"The test part has classes that the training part lacks: {listing(unseen)}. "
                "With " + option("folds") + ", all samples are cross-validated instead."
            )
        return [(train, test)]
    folds = folds or DEFAULT_FOLDS
    classes, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    if (fewest := counts.min()) < folds:
        remedy = (
            either("Use folds=", "Use --folds ") + str(fewest) if fewest > 1 else "Check the labels' spelling"
        )
        rare = classes[counts == fewest]
        have = f"classes {listing(rare)} each have" if len(rare) > 1 else f"class {listing(rare)} has"
        raise InputError(
            f"Too few samples for {folds} folds: the {have} {fewest}. "
            + remedy
            + ", or leave those samples out."
        )
    return list(StratifiedKFold(folds, shuffle=True, random_state=seed).split(codes, codes))


def inner_splits(y: np.ndarray, seed: int, n_folds: int | None = None) -> Splits:
    """Stratified folds of the training samples. The only sample of a class is never held out."""
    _, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    rows = np.flatnonzero(counts[codes] > 1)
    if not rows.size:
        return []
    n_folds = min(n_folds or (5 if len(y) <= _FEW_SAMPLES else 3), counts[counts > 1].min())
    folds = StratifiedKFold(n_folds, shuffle=True, random_state=seed).split(rows, codes[rows])
    return [(np.setdiff1d(np.arange(len(y)), rows[test]), rows[test]) for _, test in folds]


def rows_for_kernel(y: np.ndarray, seed: int) -> np.ndarray:
    """A sample of the rows in the classes' proportions, in which no class is lost."""
    drawn = []
    for label in np.unique(y):
        rows = np.flatnonzero(y == label)
        size = min(len(rows), max(round(_SAMPLES_FOR_KERNEL / len(y) * len(rows)), _SAMPLES_A_CLASS))
        drawn.append(resample(rows, replace=False, n_samples=size, random_state=seed))
    return np.sort(np.concatenate(drawn))
