"""A study's data sets, and their cuts into training and test similarities."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from threadpoolctl import threadpool_limits

from kreinopt.datasets import make_apple_banana, make_checkers
from kreinopt.errors import InputError
from kreinopt.estimators import is_pairwise, similarity_of
from kreinopt.validation import (
    count,
    encode_labels,
    per_sample,
    require_aligned,
    require_finite,
    require_memory,
    require_symmetric,
    scoring_array,
    take,
    training_array,
)

_MOST_TEST_ROWS = 500
_PLANAR_POOL = 20_000


@dataclass(frozen=True, eq=False)
class StudyData:
    """A data set for a `SolverStudy`. For a precomputed matrix or stack, a plain pair (K, y) will do.

    Parameters
    ----------
    X, y : all samples and their labels. The study holds a quarter of them out, 500 at most.
    kernel, kernel_params : as for `KernelClassifier`. A transformer is fitted on the training rows alone.
    sample_data : the per-sample arrays that a formulation names in its `sample_data`.
    """

    X: Any
    y: Any
    _: KW_ONLY
    kernel: Any = "precomputed"
    kernel_params: Mapping[str, Any] | None = None
    sample_data: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Split:
    """Similarities to the training rows, with labels as class numbers."""

    train: np.ndarray
    test: np.ndarray
    y_train: np.ndarray
    y_test: np.ndarray
    sample_data: dict[str, np.ndarray]

    def head(self, n: int) -> "Split":
        data = {name: values[:n] for name, values in self.sample_data.items()}
        return Split(self.train[:n, :n].copy(), self.test[:, :n], self.y_train[:n], self.y_test, data)

    def averaged(self) -> "Split":
        """For a statement that takes one matrix, a stack's mean."""
        if self.train.ndim == 2:
            return self
        train, test = self.train.mean(axis=2), self.test.mean(axis=2)
        return Split(train, test, self.y_train, self.y_test, self.sample_data)


def splits(data: StudyData, sizes: list[int] | None, seed: int, *, symmetric: bool) -> list[Split]:
    """Nested, stratified training sets that share their test rows."""
    classes, codes = encode_labels(data.y)
    if len(classes) < 2:
        raise InputError("it needs at least two classes.")
    pairwise, X = is_pairwise(data.kernel), data.X
    if pairwise:
        require_aligned(X)
        # Checked whole, so that an error names the caller's rows.
        X = _square(X, symmetric)
    if count(X) != len(codes):
        raise InputError(f"it has {count(X)} samples and {len(codes)} labels.")
    extras = {name: per_sample(name, values, len(codes)) for name, values in data.sample_data.items()}
    order = _stratified_order(codes, seed)
    n_test = min(max(len(order) // 4, 1), _MOST_TEST_ROWS)
    pool, test = order[:-n_test], order[-n_test:]
    result = []
    for n in sizes or [len(pool)]:
        if not len(classes) <= n <= len(pool):
            raise InputError(
                f"the size {n:,} must be from {len(classes)}, its number of classes, to {len(pool):,}, "
                f"which is what remains of {len(order):,} samples after {n_test} are held out."
            )
        require_memory(3 * 8 * n * (n + n_test), f"the size {n:,}", "Choose smaller sizes.")
        rows = pool[:n]
        train, held_out = (X[np.ix_(part, rows)] if pairwise else take(X, part) for part in (rows, test))
        # On one thread the last bits, and so the rows' keys, do not depend on the environment.
        with threadpool_limits(1):
            similarity = similarity_of(data.kernel, data.kernel_params)
            similarity, matrix = similarity.fit(similarity.samples(train))
            matrix = _square(matrix, symmetric)
            block = similarity.block(similarity.samples(held_out))
        block = scoring_array(block, "The test block", matrix.shape[1:], "the kernel")
        cut = {name: values[rows] for name, values in extras.items()}
        result.append(Split(matrix, block, codes[rows], codes[test], cut))
    return result


def _square(X: Any, symmetric: bool) -> np.ndarray:
    matrix = training_array(X, "The similarity matrix", stack=np.ndim(X) == 3)
    require_finite(matrix, "The similarity matrix")
    if symmetric:
        require_symmetric(matrix)
    return matrix


def _stratified_order(codes: np.ndarray, seed: int) -> np.ndarray:
    """Every beginning of it holds the classes in proportion, and each class comes once before any twice."""
    shuffled = np.random.RandomState(seed).permutation(len(codes))
    position = np.empty(len(codes))
    for code, size in enumerate(np.bincount(codes)):
        position[codes[shuffled] == code] = np.arange(size) / size
    return shuffled[np.argsort(position, kind="stable")]


def built_in_data(name: str) -> StudyData:
    if name == "digits":
        pixels, digits = load_digits(return_X_y=True)
        return StudyData(pixels / 16, digits % 2, kernel=_digit_kernels)
    planar = {"checkers": (make_checkers, 0.1), "apple_banana": (make_apple_banana, 0.3)}
    if name not in planar:
        raise InputError(f"Unknown data set {name!r}. Those built in are: {', '.join(planar)}, digits.")
    make, noise = planar[name]
    X, y = make(_PLANAR_POOL, noise=noise)
    return StudyData(X, y, kernel="sigmoid", kernel_params={"gamma": 1.0, "coef0": -1.0})


def _digit_kernels(X: np.ndarray, Z: np.ndarray) -> np.ndarray:
    """Three indefinite kernels of full rank: tanh, truncated L1 and Epanechnikov."""
    tanh = np.tanh(X @ Z.T / 10 - 1)
    truncated = np.maximum(1 - cdist(X, Z, "cityblock") / 18, 0)
    parabola = np.maximum(1 - cdist(X, Z, "sqeuclidean") / 10, 0)
    return np.stack([tanh, truncated, parabola], axis=2)
