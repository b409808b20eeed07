"""What ridge regression predicts for held-out samples, at every alpha from one decomposition."""

from collections.abc import Iterator, Sequence

import numpy as np

from kreinopt.gram import Gram


def ridge_path(
    K: np.ndarray, y: np.ndarray, block: np.ndarray, alphas: Sequence[float]
) -> Iterator[np.ndarray]:
    """The optimum of `RidgePrimal` has the dual vector R(y − b), with R = α(|K| + αI)⁻¹ and b = 1ᵀRy / 1ᵀR1."""
    spectrum, mean = Gram(K).spectrum, y.mean()
    U, d = spectrum.vectors.astype(np.float64, copy=False), spectrum.values.astype(np.float64)
    ones, values, features = U.sum(axis=0), (y - mean) @ U, block @ U * np.sign(d)
    # Outside the span of U, R is the identity. At full rank that is nothing, and rounding would swamp a small α.
    rest = (1 - U @ ones) * (len(d) < len(y))
    for alpha in alphas:
        left = alpha / (np.abs(d) + alpha)
        b = (left * ones @ values + rest @ (y - mean)) / (left * ones @ ones + rest @ rest)
        yield features @ (left / alpha * (values - b * ones)) + b + mean
