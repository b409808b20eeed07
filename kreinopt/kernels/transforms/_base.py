"""What every kernel transformer shares."""

from typing import Any, Self

from sklearn.base import BaseEstimator, TransformerMixin


class KernelTransformer(TransformerMixin, BaseEstimator):
    """``fit_transform`` gives train x train, and ``transform`` test x train."""

    _takes_tables = True

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from the training samples."""
        self.fit_transform(X, y)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = self._takes_tables
        return tags
