"""A data set's cuts into training and test similarities."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import r2_score
from threadpoolctl import threadpool_limits

from kreinopt.errors import InputError
from kreinopt.estimators import Classes, Inliers, Training, TrainingSet, Values
from kreinopt.formulations import Formulation
from kreinopt.studies.data import Cutter, StudyData
from kreinopt.validation import (
    checked_values,
    count,
    encode_labels,
    per_sample,
    require_memory,
    without_marks,
)

_MOST_TEST_ROWS = 500


@dataclass(frozen=True, eq=False)
class Split:
    """Similarities to the training rows. `kind` is what y is, as a formulation's `learns` names it."""

    kind: str
    train: np.ndarray
    test: np.ndarray
    y_train: np.ndarray
    y_test: np.ndarray
    sample_data: dict[str, np.ndarray]
    unlabelled: Any = None

    def head(self, n: int) -> "Split":
        data = {name: values[:n] for name, values in self.sample_data.items()}
        return replace(
            self,
            train=self.train[:n, :n].copy(),
            test=self.test[:, :n],
            y_train=self.y_train[:n],
            sample_data=data,
        )

    def averaged(self) -> "Split":
        """For a statement that takes one matrix, a stack's mean."""
        return (
            self
            if self.train.ndim == 2
            else replace(self, train=self.train.mean(axis=2), test=self.test.mean(axis=2))
        )

    def training(self, formulation: Formulation) -> Training:
        data = {name: self.sample_data[name] for name in formulation.sample_data if name in self.sample_data}
        read: Any = {
            "classes": partial(Classes.of, unlabelled=self.unlabelled),
            "values": Values.of,
            "novelty": Inliers.of,
        }
        return TrainingSet.of(formulation, self.train, self.y_train, read[self.kind], data=data).prepared()

    def scores(self, predictions: np.ndarray) -> dict[str, Any]:
        if self.kind == "values":
            return {"scoring": "r2", "score": float(r2_score(self.y_test, predictions))}
        share = float(np.mean(predictions == self.y_test))
        if self.kind == "novelty":
            return {"scoring": "share of inliers", "score": share}
        return {"scoring": "accuracy", "score": share, "accuracy": share}

    def baseline(self) -> float | None:
        """The score of always predicting the training rows' mean, or their largest class."""
        y = self.y_train
        if self.kind == "novelty":
            return None
        constant = y.mean(axis=0) if self.kind == "values" else np.bincount(y[y >= 0]).argmax()
        return self.scores(np.broadcast_to(constant, self.y_test.shape))["score"]


def splits(
    data: StudyData, sizes: list[int] | None, seed: int, *, symmetric: bool, kind: str = "classes"
) -> list[Split]:
    """Nested, stratified training sets that share their test rows. Classes become numbers, and −1 is no label."""
    cutter = Cutter(data, symmetric=symmetric)
    y = _encoded(data, kind, total := count(cutter.X))
    if total != len(y):
        raise InputError(f"it has {total} samples and {len(y)} labels.")
    extras = {name: per_sample(name, values, total) for name, values in data.sample_data.items()}
    codes = np.unique(y, return_inverse=True)[1] if kind == "classes" else np.zeros(total, int)
    least, mark = max(codes.max() + 1, 2), None if data.unlabelled is None else -1
    order = _stratified_order(codes, seed)
    n_test = min(max(len(order) // 4, 1), _MOST_TEST_ROWS)
    pool, test = order[:-n_test], order[-n_test:]
    if mark and not len(test := test[y[test] != mark]):
        raise InputError("it has too few labels to hold any out.")
    result = []
    for n in sizes or [len(pool)]:
        if not least <= n <= len(pool):
            raise InputError(
                f"the size {n:,} must be from {least} to {len(pool):,}, "
                f"which is what remains of {len(order):,} samples after {n_test} are held out."
            )
        require_memory(3 * 8 * n * (n + n_test), f"the size {n:,}", "Choose smaller sizes.")
        rows = pool[:n]
        # On one thread the last bits, and so the rows' keys, do not depend on the environment.
        with threadpool_limits(1):
            matrix, block_of = cutter.fit(rows)
            block = block_of(test)
        cut = {name: values[rows] for name, values in extras.items()}
        result.append(Split(kind, matrix, block, y[rows], y[test], cut, mark))
    return result


def _encoded(data: StudyData, kind: str, n: int) -> np.ndarray:
    if kind != "classes":
        if data.unlabelled is not None:
            raise InputError(f"unlabelled is for classes, and a formulation learns {kind}.")
        return checked_values(data.y) if kind == "values" else np.ones(n, int)
    y, labelled = (data.y, True) if data.unlabelled is None else without_marks(data.y, data.unlabelled)
    classes, codes = encode_labels(y)
    if len(classes) < 2:
        raise InputError("it needs at least two classes.")
    return np.where(labelled, codes, -1)


def _stratified_order(codes: np.ndarray, seed: int) -> np.ndarray:
    """Every beginning of it holds the classes in proportion, and each class comes once before any twice."""
    shuffled = np.random.RandomState(seed).permutation(len(codes))
    position = np.empty(len(codes))
    for code, size in enumerate(np.bincount(codes)):
        position[codes[shuffled] == code] = np.arange(size) / size
    return shuffled[np.argsort(position, kind="stable")]
