"""The classifier that a model file gives."""

from typing import Any, NoReturn

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin

from kreinopt.errors import InputError


class StoredClassifier(ClassifierMixin, BaseEstimator):
    """What `load` returns: it predicts, and cannot be fitted.

    Attributes
    ----------
    method_ : the name of the saved classifier's class.
    transformers_ : the fitted steps that stood before it in a Pipeline. Prediction applies them.
    best_params_, best_score_ : what a search chose, if there was one.
    metadata_ : what was given to `save`.

    It also has the saved classifier's `classes_`, `coef_`, `intercept_`, `support_`, `kernel_weights_` and
    `kernel_contributions_`, where that had them, and its `solutions_` without variables and multipliers.
    """

    method_: str
    transformers_: list[Any]
    best_params_: dict[str, Any]
    best_score_: float
    metadata_: Any
    _classifier: Any

    def __getattr__(self, name: str) -> Any:
        is_result = name == "explain" or (name.endswith("_") and not name.startswith("_"))
        if not (is_result and hasattr(self._classifier, name)):
            raise AttributeError(f"This loaded model has no attribute {name!r}.")
        return getattr(self._classifier, name)

    def fit(self, X: Any, y: Any) -> NoReturn:
        raise InputError("A loaded model only predicts: its file holds no formulation. Fit a new one.")

    def decision_function(self, X: Any) -> np.ndarray:
        """Scores: positive for `classes_[1]` if there are two classes, and otherwise a column for each."""
        return self._classifier.decision_function(self._transformed(X))

    def predict(self, X: Any) -> np.ndarray:
        return self._classifier.predict(self._transformed(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy."""
        return self._classifier.score(self._transformed(X), y, sample_weight)

    def _transformed(self, X: Any) -> Any:
        for transformer in self.transformers_:
            X = transformer.transform(X)
        # A file does not say that the steps gave data frames, only which columns the estimator then saw.
        if self.transformers_ and hasattr(self, "feature_names_in_"):
            X = pd.DataFrame(np.asarray(X), columns=self.feature_names_in_, copy=False)
        return X
