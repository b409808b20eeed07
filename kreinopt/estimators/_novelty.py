"""Learning with no y: what the training samples are like, so that other samples stand out."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin

from kreinopt.errors import InputError
from kreinopt.estimators._any_formulation import AnyFormulation
from kreinopt.estimators._machine import KernelMachine, Landmarks, parameters
from kreinopt.estimators._target import Target
from kreinopt.formulations import Formulation, OneClassDual
from kreinopt.validation import Samples


@dataclass(frozen=True, eq=False)
class Inliers(Target):
    """Every sample is +1."""

    kind = "novelty"

    @classmethod
    def of(cls, y: Any, samples: Samples) -> Self:
        if not samples.weight.any():
            raise InputError("There is no sample to learn from: X is empty, or every sample_weight is zero.")
        return cls(np.ones(len(samples)), samples.weight)

    def predict(self, scores: np.ndarray) -> np.ndarray:
        return np.where(scores >= 0, 1, -1)


class StatementDetector(OutlierMixin, KernelMachine):
    def _target(self, y: Any, samples: Samples) -> Inliers:
        return Inliers.of(y, samples)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit to the similarities of ordinary samples, or to the samples if there is a kernel. `y` is ignored."""
        return self._fit(X, None, sample_weight, {})

    @property
    def offset_(self) -> np.ndarray:
        """What `score_samples` must reach for a sample to be ordinary."""
        return -self.intercept_

    def decision_function(self, X: Any) -> np.ndarray:
        """Scores that are negative for novel samples."""
        return self._scores(X)

    def score_samples(self, X: Any) -> np.ndarray:
        """`decision_function` before `offset_` is taken off."""
        return self.decision_function(X) + self.offset_

    def predict(self, X: Any) -> np.ndarray:
        """+1 for an ordinary sample, and -1 for a novel one."""
        return np.where(self.decision_function(X) >= 0, 1, -1)


@parameters()
class KreinOneClassSVM(StatementDetector, Landmarks):
    """The one-class SVM in a Kreĭn space. On a positive semi-definite kernel it is scikit-learn's `OneClassSVM`.

    `nu` bounds the share of the training samples that count as novel. The kernel must not be centred.
    The other parameters and the attributes are those of `KernelClassifier`, and `offset_` is `-intercept_`.
    """

    nu: float = 0.5

    def _formulation(self) -> Formulation:
        return OneClassDual(nu=self.nu)


@parameters()
class KernelNoveltyDetector(AnyFormulation, StatementDetector, Landmarks):
    """A detector of novelty for any formulation, which is `OneClassDual()` by default.

    Negative scores mean novel. The other parameters and the attributes are those of `KernelClassifier`.
    """

    _default = OneClassDual
    formulation: Formulation | None = None

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, **sample_data: Any) -> Self:
        """Fit. `y` is ignored, and `sample_data` are the per-sample arrays that the formulation names."""
        return self._fit(X, None, sample_weight, sample_data)
