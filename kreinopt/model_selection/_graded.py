"""The graded score of Loosli (2016), for classes that form a hierarchy."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from sklearn.metrics import make_scorer
from sklearn.utils import column_or_1d

from kreinopt.errors import InputError


def graded_score(
    y_true: Any, y_pred: Any, *, parents: Mapping[Any, Hashable], sample_weight: Any = None
) -> float:
    """The mean of 1 for the right class, 0.5 for a class with the same parent, and 0 for any other.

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
