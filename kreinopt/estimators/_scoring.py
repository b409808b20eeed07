"""How a search judges the scores of a test fold."""

import inspect
from copy import copy
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer

from kreinopt.errors import InputError
from kreinopt.estimators._machine import KernelMachine
from kreinopt.estimators._target import Split, Target


class Judge:
    """A scorer is given a stand-in for the model, whose X is the scores that are already there."""

    def __init__(self, model: KernelMachine, scoring: Any, target: Target) -> None:
        try:
            self._scorer = _own_score if scoring is None else get_scorer(scoring)
        except ValueError as error:
            raise InputError(f"scoring must be one scorer, or the name of one: {error}") from error
        self._model, self._target, self._is_weighted = model, target, bool(np.any(target.sample_weight != 1))
        parameters = inspect.signature(self._scorer).parameters.values()
        if self._is_weighted and not any(
            p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters
        ):
            raise InputError("With sample_weight, scoring must take it too: f(model, X, y, sample_weight).")

    def __call__(self, scores: np.ndarray, split: Split) -> float:
        train, test = split
        attributes, _ = self._target.take(train).for_scorer()
        _, truth = self._target.take(test).for_scorer()
        stand_in = copy(self._model)
        stand_in.__dict__.update(attributes, _scores=np.asarray)
        weighted = {"sample_weight": self._target.sample_weight[test]} if self._is_weighted else {}
        try:
            return self._scorer(stand_in, scores, truth, **weighted)
        except AttributeError as error:
            raise InputError(
                f"scoring can use only predict, decision_function and classes_ in this search: {error}"
            ) from error


def _own_score(model: Any, scores: np.ndarray, y: np.ndarray, **weighted: Any) -> float:
    return model.score(scores, y, **weighted)
