"""A data set's cuts into training and test similarities."""

from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from kreinopt.errors import InputError
from kreinopt.studies.data import Cutter, StudyData
from kreinopt.validation import count, encode_labels, per_sample, require_memory

_MOST_TEST_ROWS = 500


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
    cutter = Cutter(data, symmetric=symmetric)
    if count(cutter.X) != len(codes):
        raise InputError(f"it has {count(cutter.X)} samples and {len(codes)} labels.")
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
        # On one thread the last bits, and so the rows' keys, do not depend on the environment.
        with threadpool_limits(1):
            matrix, block_of = cutter.fit(rows)
            block = block_of(test)
        cut = {name: values[rows] for name, values in extras.items()}
        result.append(Split(matrix, block, codes[rows], codes[test], cut))
    return result


def _stratified_order(codes: np.ndarray, seed: int) -> np.ndarray:
    """Every beginning of it holds the classes in proportion, and each class comes once before any twice."""
    shuffled = np.random.RandomState(seed).permutation(len(codes))
    position = np.empty(len(codes))
    for code, size in enumerate(np.bincount(codes)):
        position[codes[shuffled] == code] = np.arange(size) / size
    return shuffled[np.argsort(position, kind="stable")]
