"""The variants for values and for unlabelled samples, against plain cvxpy on explicit features."""

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse.csgraph import laplacian
from scipy.spatial.distance import cdist
from sklearn.datasets import make_moons
from sklearn.neighbors import kneighbors_graph

from kreinopt import KernelClassifier, KernelRegressor
from problems.variants.laplacian import LaplacianSVM
from problems.variants.quantile import QuantilePrimal
from tests.estimators.oracles import features, regression


@pytest.mark.parametrize("tau", [0.15, 0.85])
def test_quantile(tau):
    K, y, K_test, _ = regression(50)
    F, F_test = features(K, K_test)
    w, b, over, under = cp.Variable(F.shape[1]), cp.Variable(), *(cp.Variable(50, nonneg=True) for _ in "ab")
    objective = cp.sum_squares(w) / 2 + cp.sum(tau * over + (1 - tau) * under)
    cp.Problem(cp.Minimize(objective), [y == F @ w + b + over - under]).solve("CLARABEL")
    model = KernelRegressor(QuantilePrimal(tau=tau)).fit(K, y)
    assert_allclose(model.predict(K_test), F_test @ w.value + b.value, atol=5e-3)
    assert np.mean(y < model.predict(K) - 1e-2) <= tau <= np.mean(y < model.predict(K) + 1e-2)


def test_the_laplacian_svm_learns_two_moons_from_four_labels():
    X, classes = make_moons(200, noise=0.05, random_state=0)
    whole = np.maximum(0, 1 - cdist(X, X[:100], "sqeuclidean"))
    K, K_test = whole[:100], whole[100:]
    known = np.r_[np.flatnonzero(classes == 0)[:2], np.flatnonzero(classes == 1)[:2]]
    y = np.where(np.isin(np.arange(100), known), classes[:100], -1)

    (F, F_test), graph = features(K, K_test), kneighbors_graph(X[:100], 6)
    w, b, L = cp.Variable(F.shape[1]), cp.Variable(), laplacian(graph.maximum(graph.T)).toarray()
    hinge = cp.pos(1 - cp.multiply(2 * y[known] - 1, F[known] @ w + b))
    smoothness = cp.quad_form(w, cp.psd_wrap(F.T @ L @ F))
    cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + 100 * cp.sum(hinge) + 5 * smoothness)).solve("CLARABEL")

    smooth, plain = (KernelClassifier(LaplacianSVM(C=100, gamma=g), unlabelled=-1).fit(K, y) for g in (10, 0))
    assert_allclose(smooth.decision_function(K_test), F_test @ w.value + b.value, atol=0.01)
    assert smooth.score(K_test, classes[100:]) > 0.97 > 0.9 > plain.score(K_test, classes[100:])
