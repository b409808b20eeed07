"""A stack's matrices as one."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from kreinopt.kernels.transforms._base import KernelTransformer
from kreinopt.kernels.transforms._stacks import as_square, as_test_block, matrices


class StackMean(KernelTransformer):
    """The weighted mean of the matrices of an (n, n, M) stack. It lets a search mix a stack that is made once."""

    def __init__(self, weights: Sequence[float]) -> None:
        self.weights = weights

    @property
    def kernel_names_(self) -> list[str]:
        return ["fused"]

    def fit(self, X: Any, y: Any = None) -> Self:
        self.n_samples_fit_ = len(as_square(X, "similarities"))
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        block = as_test_block(X, "similarities", (self.n_samples_fit_, len(self.weights)))
        shares = np.divide(self.weights, sum(self.weights))
        return np.sum([share * matrix for share, matrix in zip(shares, matrices(block), strict=True)], axis=0)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.three_d_array = True
        return tags
