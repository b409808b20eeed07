import numpy as np
import pytest
from scipy.spatial.distance import cdist

from kreinopt.formulations import GramStack, Task
from kreinopt.gram import Gram


class Problem:
    """Two overlapping classes, with an indefinite kernel of full rank and one of lower rank."""

    def __init__(self, n=70, seed=0):
        rng = np.random.default_rng(seed)
        self.X = X = rng.normal(size=(n, 3))
        self.y = np.where(X[:, 0] * X[:, 1] + X[:, 2] + 0.5 * rng.normal(size=n) > 0, 1.0, -1.0)
        self.K = np.exp(-(cdist(X, X, "cityblock") ** 2) / 12)
        self.tanh = np.tanh(X[:, :2] @ X[:, :2].T - 0.5)
        self.stack = np.stack([self.K, self.tanh, np.exp(-cdist(X, X))], axis=-1)

    def task(self, K=None):
        K = self.K if K is None else K
        return Task(GramStack(K) if K.ndim == 3 else Gram(K), self.y, np.ones(len(self.y)))

    def state(self, formulation, scale=1.0):
        return formulation.program(self.task(scale * (self.stack if formulation.takes_stack else self.K)))

    @staticmethod
    def flipped(K):
        values, vectors = np.linalg.eigh(K)
        return (vectors * np.abs(values)) @ vectors.T


@pytest.fixture
def problem():
    return Problem()


@pytest.fixture
def make_problem():
    return Problem
