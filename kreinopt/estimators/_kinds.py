"""Finds the estimator that goes with a formulation, for functions that take the formulation alone."""

from typing import Any

import numpy as np

from kreinopt.errors import InputError
from kreinopt.estimators._any_formulation import AnyFormulation
from kreinopt.estimators._kernel_classifier import KernelClassifier
from kreinopt.estimators._novelty import KernelNoveltyDetector
from kreinopt.estimators._regressors import KernelRegressor

_MACHINES = {"classes": KernelClassifier, "values": KernelRegressor, "novelty": KernelNoveltyDetector}


def kind_for(formulation: Any, y: Any) -> str:
    """What the formulation `learns`. If it does not say, fractions or columns in y mean values."""
    kind = getattr(formulation, "learns", None) or _kind_of(y)
    if kind not in _MACHINES:
        raise InputError(f"learns must be one of {', '.join(map(repr, _MACHINES))}, not {kind!r}.")
    return kind


def machine_for(formulation: Any, y: Any, *, unlabelled: Any = None, **params: Any) -> AnyFormulation:
    kind = kind_for(formulation, y)
    if unlabelled is None:
        return _MACHINES[kind](formulation, **params)
    return KernelClassifier(formulation, unlabelled=unlabelled, **params)


def _kind_of(y: Any) -> str:
    if y is None:
        return "novelty"
    values = np.asarray(y, dtype=object)
    has_fractions = any(isinstance(value, float | np.floating) and value % 1 > 0 for value in values.flat)
    return "values" if has_fractions or (getattr(y, "ndim", 1) == 2 and y.shape[1] > 1) else "classes"
