import numpy as np
import pytest
from scipy.spatial.distance import cdist


@pytest.fixture
def make_views():
    """Training stack, labels, test stack and labels from three views: strong, weak and pure noise."""

    def make(n=60, classes=2, indefinite=False, seed=0):
        random = np.random.default_rng(seed)
        y = np.arange(n + 30) % classes
        matrices = []
        for signal in (2.0, 1.5, 0.0):
            X = signal * np.eye(4)[y] + random.normal(size=(len(y), 4))
            matrices.append(np.tanh(X @ X.T / 3 - 0.5) if indefinite else np.exp(-(cdist(X, X) ** 2) / 8))
        stack = np.stack(matrices, axis=-1)
        return stack[:n, :n], y[:n], stack[n:, :n], y[n:]

    return make
