"""A kind of y: how it becomes tasks, how it is split into folds, and what scores then mean."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.model_selection import check_cv

from kreinopt.errors import InputError
from kreinopt.solvers import Solution

Split = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Target:
    """The checked y, and the caller's weight for each sample."""

    kind: ClassVar[str]  # as a formulation's `learns` names it
    y: np.ndarray
    sample_weight: np.ndarray

    @property
    def weight(self) -> np.ndarray:
        """What statements weigh each sample by. A labelled one of weight 0 is left out."""
        return self.sample_weight

    @property
    def labelled(self) -> np.ndarray:
        return np.ones(len(self.y), bool)

    def problems(self, joint: bool) -> list[tuple[str, np.ndarray]]:
        """For each task, how a message about it begins, and its y: a table if the formulation is joint."""
        return [("", self.y.reshape(len(self.y), -1) if joint else self.y)]

    def joined(self, columns: np.ndarray) -> np.ndarray:
        """The model's rows of coefficients, or its intercepts, from those of a joint statement's columns."""
        return columns

    def doubt(self, y: np.ndarray, solution: Solution) -> str | None:
        """What is suspect in the solution of the task with this y."""
        return None

    def attributes(self) -> dict[str, Any]:
        """What an estimator keeps, in order to make predictions of its scores."""
        return {}

    def predict(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, y=self.y[rows], sample_weight=self.sample_weight[rows])

    def for_scorer(self) -> tuple[dict[str, Any], np.ndarray]:
        """The `attributes` and the true y, as scikit-learn's metrics can read them."""
        return self.attributes(), self.y

    def splits(self, cv: Any, routed: Mapping[str, Any], *, stratified: bool = False) -> list[Split]:
        rows = np.arange(len(self.y))
        try:
            splitter = check_cv(cv, self.y, classifier=stratified)
            splits = [(rows[a], rows[b]) for a, b in splitter.split(rows[:, None], self.y, **routed)]
        except (IndexError, TypeError, ValueError) as error:
            raise InputError(f"cv cannot split these samples: {error}") from error
        if not splits:
            raise InputError("cv gave no split. A generator is used up by one fit: pass a list.")
        splits = [(train, test[self.labelled[test]]) for train, test in splits]
        for k, (_, test) in enumerate(splits):
            if not self.sample_weight[test].any():
                raise InputError(f"The test fold {k} has no sample of positive weight with a label.")
        return splits
