"""The labelled samples of a search: how they are split, and how a fold's scores are judged."""

import inspect
import numbers
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv

from kreinopt.errors import DataWarning, InputError
from kreinopt.estimators._base import labels_of
from kreinopt.estimators._labels import encode_labels
from kreinopt.estimators._targets import Targets, checked_weights, per_sample


class FoldClassifier(ClassifierMixin, BaseEstimator):
    """Lets a scikit-learn scorer read scores that are already there: its X is the scores."""

    classes_: np.ndarray

    def decision_function(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def predict(self, scores: np.ndarray) -> np.ndarray:
        return labels_of(scores, self.classes_)


class Folds:
    """Everything about the samples but X. All of it is checked whole, so errors name the caller's rows."""

    def __init__(
        self, y: Any, sample_weight: Any, class_weight: Any, data: Mapping[str, Any], scoring: Any
    ) -> None:
        self._classes, self._codes = encode_labels(y)
        self.labels = self._classes[self._codes]
        Targets.of(self.labels, sample_weight, class_weight, data)
        self._weight = checked_weights(sample_weight, len(self.labels))
        self._data = {name: per_sample(name, values, len(self.labels)) for name, values in data.items()}
        self._scorer, self._is_weighted = _scorer_of(scoring), bool(np.any(self._weight != 1))
        if self._is_weighted and not _takes_weights(self._scorer):
            raise InputError("With sample_weight, scoring must take it too: f(model, X, y, sample_weight).")
        # scikit-learn's metrics read numbers and text. Other labels reach them as codes.
        readable = all(isinstance(label, str | int | float) for label in self._classes.tolist())
        self._names = self._classes if readable else np.arange(len(self._classes))
        self._class_weight = class_weight
        if isinstance(class_weight, Mapping):
            self._class_weight = {k: class_weight.get(c, 1.0) for k, c in enumerate(self._classes.tolist())}

    def split(self, cv: Any, groups: Any) -> list[tuple[np.ndarray, np.ndarray]]:
        """Classes too rare for the folds get a warning, or an error unless two others carry the search."""
        names, counts = self._classes.tolist(), np.bincount(self._codes[self._weight > 0])
        cv, rare = 5 if cv is None else cv, ""
        if isinstance(cv, numbers.Integral) and counts.min() < cv:
            rare = (
                f"The class {names[counts.argmin()]!r} has {counts.min()} sample(s), too few for {cv} folds"
            )
            if np.sum(counts >= cv) < 2:
                raise InputError(f"{rare}. Lower cv, or leave the class out.")
        rows = np.arange(len(self._codes))
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The least populated class")  # ours names it
                splitter = check_cv(cv, self._codes, classifier=True)
                splits = [(rows[a], rows[b]) for a, b in splitter.split(rows[:, None], self._codes, groups)]
        except (IndexError, TypeError, ValueError) as error:
            raise InputError(f"cv cannot split these samples: {error}") from error
        if not splits:
            raise InputError("cv gave no split. A generator is used up by one fit: pass a list.")
        for k, (train, test) in enumerate(splits):
            if not self._weight[test].any():
                raise InputError(f"The test fold {k} has no sample of positive weight.")
            absent = np.setdiff1d(np.arange(len(names)), self._codes[train][self._weight[train] > 0])
            if absent.size:
                lack = f"The training fold {k} has no sample of the class {names[absent[0]]!r}"
                if len(names) - absent.size < 2:
                    raise InputError(f"{lack}. Use stratified folds, or leave the class out.")
                rare = rare or lack
        if rare:
            warnings.warn(f"{rare}, so the search says little about that class.", DataWarning, stacklevel=4)
        return splits

    def training(self, train: np.ndarray) -> tuple[np.ndarray, Targets]:
        """The rows to fit, less any of a class that has no weight here, and their targets as codes."""
        train = train[np.isin(self._codes[train], self._codes[train][self._weight[train] > 0])]
        data = {name: values[train] for name, values in self._data.items()}
        return train, Targets.of(self._codes[train], self._weight[train], self._class_weight, data)

    def places(self, targets: Targets) -> list[str]:
        """`Targets.places` of a fold, with the classes as the caller spells them."""
        return replace(targets, classes=self._classes[targets.classes]).places()

    def score(self, scores: np.ndarray, targets: Targets, test: np.ndarray) -> float:
        model = FoldClassifier()
        model.classes_ = self._names[targets.classes]
        weighted = {"sample_weight": self._weight[test]} if self._is_weighted else {}
        try:
            return self._scorer(model, scores, self._names[self._codes[test]], **weighted)
        except AttributeError as error:
            raise InputError(
                f"scoring can use only predict, decision_function and classes_ in this search: {error}"
            ) from error


def _scorer_of(scoring: Any) -> Callable[..., float]:
    if scoring is None:
        return _accuracy
    try:
        return get_scorer(scoring)
    except ValueError as error:
        raise InputError(f"scoring must be one scorer, or the name of one: {error}") from error


def _takes_weights(scorer: Callable[..., float]) -> bool:
    parameters = inspect.signature(scorer).parameters.values()
    return any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters)


def _accuracy(model: FoldClassifier, scores: np.ndarray, y: np.ndarray, sample_weight: Any = None) -> float:
    # scikit-learn's own spends longer on checking labels than a warm solve takes.
    return float(np.average(model.predict(scores) == y, weights=sample_weight))
