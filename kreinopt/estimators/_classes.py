"""Classes as a target, and the base of the classifiers."""

import numbers
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from kreinopt.errors import InputError
from kreinopt.estimators._machine import KernelMachine, parameters
from kreinopt.estimators._target import Split, Target
from kreinopt.support import warn
from kreinopt.validation import (
    Samples,
    checked_labels,
    checked_weights,
    encode_labels,
    require_as_many,
    require_number,
    warn_of_label_order,
    without_marks,
)


def labels_of(scores: np.ndarray, classes: np.ndarray) -> np.ndarray:
    return classes[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]


@dataclass(frozen=True, eq=False)
class Classes(Target):
    """`y` holds positions in `classes`, and -1 for no label. `factors` weigh the classes: None balances them."""

    kind = "classes"
    classes: np.ndarray
    factors: np.ndarray | None

    @classmethod
    def of(cls, y: Any, samples: Samples, class_weight: Any = None, unlabelled: Any = None) -> Self:
        y, labelled = (y, True) if unlabelled is None else without_marks(y, unlabelled)
        classes, codes = encode_labels(y)
        if len(classes) < 2:
            found = f"one class only, {classes.tolist()[0]!r}" if len(classes) else "no label"
            raise InputError(f"A classifier needs at least two classes, and y holds {found}.")
        require_as_many(len(samples), len(codes))
        factors = _class_factors(class_weight, classes.tolist())
        target = cls(np.where(labelled, codes, -1), samples.weight, classes, factors)
        for cause, weight in ("sample_weight", labelled * samples.weight), ("class_weight", target.weight):
            for empty in classes[np.bincount(codes, weight) == 0].tolist():
                raise InputError(f"The class {empty!r} has no sample left: its {cause} is zero throughout.")
        return target

    @property
    def labelled(self) -> np.ndarray:
        return self.y >= 0

    @cached_property
    def _counts(self) -> np.ndarray:
        """A fold may lack a class."""
        return np.bincount(self.y[self.labelled & (self.sample_weight > 0)], minlength=len(self.classes))

    @cached_property
    def weight(self) -> np.ndarray:
        balanced = self._counts.sum() / np.maximum(np.count_nonzero(self._counts) * self._counts, 1)
        factors = balanced if self.factors is None else self.factors
        return self.labelled * self.sample_weight * factors[self.y]

    def problems(self, joint: bool) -> list[tuple[str, np.ndarray]]:
        """One for two classes, the second being +1. Otherwise each class against the rest, or all at once."""
        names, present = self.classes.tolist(), np.flatnonzero(self._counts)
        signs = np.where(self.y == present[:, None], 1.0, np.where(self.labelled, -1.0, 0.0))
        if joint or len(present) == 2:
            return [("", signs.T if joint else signs[1])]
        return [(f"For the class {names[k]!r}: ", y) for k, y in zip(present, signs, strict=True)]

    def joined(self, columns: np.ndarray) -> np.ndarray:
        """Two classes have one score."""
        return columns[1:] - columns[:1] if len(columns) == 2 else columns

    def attributes(self) -> dict[str, Any]:
        return {"classes_": self.classes}

    def predict(self, scores: np.ndarray) -> np.ndarray:
        return labels_of(scores, self.classes)

    def for_scorer(self) -> tuple[dict[str, Any], np.ndarray]:
        readable = all(isinstance(label, str | int | float) for label in self.classes.tolist())
        names = self.classes if readable else np.arange(len(self.classes))
        return {"classes_": names[self._counts > 0], "unlabelled": None}, names[self.y]

    def splits(self, cv: Any, routed: Mapping[str, Any], *, stratified: bool = True) -> list[Split]:
        """Classes too rare for the folds get a warning, or an error unless two others carry the search."""
        names, counts = self.classes.tolist(), self._counts
        cv, rare = 5 if cv is None else cv, ""
        if isinstance(cv, numbers.Integral) and (fewest := counts.min()) < cv:
            rare = f"The class {names[counts.argmin()]!r} has {fewest} sample(s), too few for {cv} folds"
            if np.sum(counts >= cv) < 2:
                raise InputError(f"{rare}. Lower cv, or leave the class out.")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")  # ours names it
            splits = super().splits(cv, routed, stratified=stratified)
        for k, (train, _) in enumerate(splits):
            if not (counts := self.take(train)._counts).all():
                lack = f"The training fold {k} has no sample of the class {names[counts.argmin()]!r}"
                if np.count_nonzero(counts) < 2:
                    raise InputError(f"{lack}. Use stratified folds, or leave the class out.")
                rare = rare or lack
        if rare:
            warn(f"{rare}, so the search says little about that class.")
        return splits


def _class_factors(class_weight: Any, classes: list[Any]) -> np.ndarray | None:
    if isinstance(class_weight, str) and class_weight == "balanced":
        return None
    if not isinstance(factors := {} if class_weight is None else class_weight, Mapping):
        raise InputError(f'class_weight must be a dict or "balanced", not {class_weight!r}.')
    # A spare key is harmless where every class has one: a fold may lack a class.
    unknown = [label for label in factors if label not in classes]
    if unknown and not all(label in factors for label in classes):
        raise InputError(f"class_weight names {unknown}, and the classes are {classes}.")
    for label, factor in factors.items():
        require_number(f"class_weight[{label!r}]", factor, zero=True)
    return np.array([factors.get(label, 1.0) for label in classes], dtype=np.float64)


@parameters(kw_only=True)
class StatementClassifier(ClassifierMixin, KernelMachine):
    class_weight: Any = None
    unlabelled = None  # a parameter of the classifiers that take any formulation

    def _target(self, y: Any, samples: Samples) -> Classes:
        return Classes.of(y, samples, self.class_weight, self.unlabelled)

    def decision_function(self, X: Any) -> np.ndarray:
        """Scores: positive for `classes_[1]` if there are two classes, and otherwise a column for each."""
        return self._scores(X)

    def predict(self, X: Any) -> np.ndarray:
        return labels_of(self.decision_function(X), self.classes_)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy, for any type of label that `fit` takes. Unlabelled samples do not count."""
        warn_of_label_order(X, y)
        y, labelled = (y, True) if self.unlabelled is None else without_marks(y, self.unlabelled)
        predicted, labels = self.predict(X), checked_labels(y)
        require_as_many(len(predicted), len(labels))
        if isinstance(predicted[0], str) != isinstance(labels[0], str):
            raise InputError(f"y holds {labels.tolist()[0]!r}, and the classes are {self.classes_.tolist()}.")
        return float(
            np.average(predicted == labels, weights=labelled * checked_weights(sample_weight, len(labels)))
        )
