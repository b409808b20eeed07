"""The scores that tuning maximises and that reports give."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from sklearn.metrics import make_scorer, recall_score, roc_auc_score
from sklearn.utils import column_or_1d

from kreinopt.errors import InputError, option
from kreinopt.io import Dataset


def graded_score(
    y_true: Any, y_pred: Any, *, parents: Mapping[Any, Hashable], sample_weight: Any = None
) -> float:
    """After Loosli (2016): the mean of 1 for the right class, 0.5 for one with the same parent, and else 0.

    `parents` maps a class to its parent. A class that it leaves out, or maps to None, has no sibling.
    """
    _require_mapping(parents)
    true, predicted = (column_or_1d(np.asarray(y, dtype=object)).tolist() for y in (y_true, y_pred))
    if len(true) != len(predicted) or not true:
        raise InputError(f"y_true has {len(true)} labels and y_pred has {len(predicted)}.")
    labels = {*true, *predicted}
    if labels.isdisjoint(parents) and not {*map(str, labels)}.isdisjoint(map(str, parents)):
        raise InputError("The labels and the keys of parents differ in type, as 1 and '1' do.")
    grades = [
        1.0 if a == b else 0.5 if parents.get(a) is not None and parents.get(a) == parents.get(b) else 0.0
        for a, b in zip(true, predicted, strict=True)
    ]
    return float(np.average(grades, weights=sample_weight))


def graded_scorer(parents: Mapping[Any, Hashable]) -> Any:
    """`graded_score` as a scikit-learn scorer, for `scoring=` in a search or a cross-validation."""
    _require_mapping(parents)
    return make_scorer(graded_score, parents=dict(parents))


def _require_mapping(parents: Any) -> None:
    if not isinstance(parents, Mapping):
        raise InputError(f"parents must be a dict from classes to their parents, not {parents!r}.")


def mean_recall(true: np.ndarray, predicted: np.ndarray) -> float:
    """Balanced accuracy. Unlike scikit-learn's, it takes a prediction of an absent class without a warning."""
    return float(recall_score(true, predicted, labels=np.unique(true), average="macro"))


def scorer_for(scoring: Any, dataset: Dataset) -> Any:
    """Our own names as scikit-learn's scorers. Its names and scorers pass as they are."""
    if scoring == "auc":
        if (n_classes := len(np.unique(dataset.y))) != 2:
            raise InputError(option("scoring") + f" auc needs two classes, and there are {n_classes}.")
        return "roc_auc"
    if scoring == "graded":
        if not dataset.parents:
            raise InputError(option("scoring") + " graded needs a .cla file in which classes have parents.")
        return graded_scorer(dataset.parents)
    return make_scorer(mean_recall) if scoring == "balanced_accuracy" else scoring


def scores_of(
    true: np.ndarray, predicted: np.ndarray, parents: dict[str, str], values: np.ndarray | None = None
) -> dict[str, float]:
    """`values` are decision values. They give an AUC if they are a vector and both classes are present."""
    present = np.unique(true)
    scores = {
        "accuracy": float(np.mean(true == predicted)),
        "balanced_accuracy": mean_recall(true, predicted),
    }
    if values is not None and values.ndim == 1 and len(present) == 2:
        scores["auc"] = float(roc_auc_score(true == present[1], values))
    if parents:
        scores["graded_score"] = graded_score(true, predicted, parents=parents)
    return scores
