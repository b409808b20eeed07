"""A fitted model taken apart, whether it is bare, a pipeline, a search or loaded from a file."""

from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import is_outlier_detector
from sklearn.pipeline import Pipeline

from kreinopt.kernels import KernelNormalizer, ScoreToSimilarity


class ModelParts(NamedTuple):
    """`notes` are what `tune` recorded of the training data. A model that was made by hand has none."""

    steps: list[Any]
    estimator: Any
    notes: dict[str, Any]

    @classmethod
    def of(cls, model: Any) -> Self:
        metadata, steps = getattr(model, "metadata_", None), []
        while True:
            if isinstance(model, Pipeline):
                *before, model = [step for _, step in model.steps if step not in (None, "passthrough")]
                steps += before
            elif "transformers_" in vars(model):
                steps, model = steps + model.transformers_, model._classifier
            elif hasattr(model, "best_estimator_"):
                model = model.best_estimator_
            else:
                return cls(
                    steps, model, metadata if isinstance(metadata, dict) and "views" in metadata else {}
                )

    @property
    def machine(self) -> Any:
        """The estimator that gives the scores, inside any calibration or tuned threshold."""
        if calibrated := getattr(self.estimator, "calibrated_classifiers_", None):
            return calibrated[0].estimator if len(calibrated) == 1 else self.estimator
        return getattr(self.estimator, "estimator_", self.estimator)

    @property
    def classes(self) -> np.ndarray | None:
        """None for a regressor."""
        return (
            np.array([-1, 1])
            if is_outlier_detector(self.machine)
            else getattr(self.estimator, "classes_", None)
        )


def through(steps: list[Any], X: Any, self_scores: Any = None) -> Any:
    """New samples after each step in turn. Only a step that meets raw scores can use their `self_scores`."""
    for step in steps:
        given = {"self_similarities": self_scores} if needs_self_scores(step) else {}
        X = np.asarray(step.transform(X, **given))
        self_scores = None
    return X


def needs_self_scores(step: Any) -> bool:
    return isinstance(step, KernelNormalizer | ScoreToSimilarity) and step.scale == "diagonal"
