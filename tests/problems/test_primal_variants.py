"""The variants that are stated as primals, and the proxy kernel, each against a solution found another way."""

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from kreinopt import KernelClassifier
from problems.variants.elastic_net import ElasticNetSVM
from problems.variants.fair_primal import FairPrimal
from problems.variants.fairness import FairDual
from problems.variants.logistic import Logistic
from problems.variants.proxy_kernel import ProxyKernelDual
from problems.variants.robust import RobustSVM
from tests.program.rules import FACTOR, K_NEW, D, K, X, Y, fitted

NEW_FEATURES, WEIGHT = K_NEW @ FACTOR / D, np.linspace(0.5, 2, 60)


def test_logistic_is_scikit_learns_on_the_factor():
    linear = LogisticRegression(C=4, tol=1e-10, max_iter=10_000).fit(FACTOR, Y, WEIGHT)
    scores = fitted(Logistic(C=4), sample_weight=WEIGHT).decision_function(K_NEW)
    assert_allclose(scores, linear.decision_function(NEW_FEATURES), atol=2e-3)


def test_elastic_net():
    w, b = cp.Variable(60), cp.Variable()
    loss = WEIGHT @ cp.pos(1 - cp.multiply(Y, K @ w + b))
    cp.Problem(cp.Minimize(cp.sum_squares(FACTOR.T @ w) / 2 + 3 * cp.norm1(w) + 2 * loss)).solve(cp.CLARABEL)
    model = fitted(ElasticNetSVM(C=2, l1=3), sample_weight=WEIGHT)
    assert_allclose(model.decision_function(K_NEW), K_NEW @ w.value + b.value, atol=2e-3)
    assert np.sum(np.abs(model.coef_) > 1e-4) < 30


@pytest.mark.parametrize("theta", [1, 0.3])
def test_fairness_in_the_primal_and_in_the_dual_under_any_treatment(theta):
    group, treated = np.linalg.norm(X[:60], axis=1) < 1.5, np.maximum(D, -theta * D)
    z, b = cp.Variable(60), cp.Variable()
    f = FACTOR * np.sqrt(treated / np.abs(D)) @ z + b
    fair = [cp.abs(cp.mean(f[rows]) - cp.mean(f)) <= 0.2 for rows in (group, ~group)]
    cp.Problem(cp.Minimize(cp.sum_squares(z) / 2 + cp.sum(cp.pos(1 - cp.multiply(Y, f)))), fair).solve(
        cp.CLARABEL
    )
    assert max(row.dual_value for row in fair) > 1

    class Treated:
        def treat(self, eigenvalues):
            return np.maximum(eigenvalues, -theta * eigenvalues)

    for parent in (FairPrimal, FairDual):
        model = fitted(type("Fair", (Treated, parent), {})(epsilon=0.2), group=group)
        assert_allclose(
            model.decision_function(K_NEW), K_NEW @ np.linalg.solve(K, f.value - b.value) + b.value, atol=3e-3
        )


def test_robust_svm():
    z, b = cp.Variable(60), cp.Variable()
    loss = cp.sum(cp.pos(1 - cp.multiply(Y, FACTOR @ z + b) + 0.1 * cp.norm(z)))
    cp.Problem(cp.Minimize(cp.sum_squares(z) / 2 + 2 * loss)).solve(cp.CLARABEL)
    assert_allclose(
        fitted(RobustSVM(C=2)).decision_function(K_NEW), NEW_FEATURES @ z.value + b.value, atol=2e-3
    )


def test_the_proxy_kernel_is_a_saddle_point():
    """SLSQP on the closed form of the inner minimum finds α, and libsvm on the proxy finds the intercept."""
    rows, rho = np.r_[np.flatnonzero(Y > 0)[:7], np.flatnonzero(Y < 0)[:13]], 2.0
    small, new, y = K[np.ix_(rows, rows)] - 0.3 * np.eye(20), K_NEW[:, rows], Y[rows]

    def positive_part(alpha):
        values, vectors = np.linalg.eigh(small + np.outer(y * alpha, y * alpha) / (4 * rho))
        return (vectors * np.maximum(values, 0)) @ vectors.T, vectors[:, values > 0]

    def cost(alpha):
        proxy = positive_part(alpha)[0]
        return rho * np.sum(proxy**2) - alpha.sum(), y * (proxy @ (y * alpha)) - 1

    balance = {"type": "eq", "fun": y.__matmul__}
    best = minimize(cost, np.zeros(20), jac=True, bounds=[(0, 1)] * 20, constraints=balance, tol=1e-12)
    proxy, kept = positive_part(best.x)
    assert kept.shape[1] < 20
    model = KernelClassifier(ProxyKernelDual(rho=rho), tol=1e-6).fit(small, y)
    assert model.solutions_[0].objective == pytest.approx(best.fun, rel=1e-5)
    b = SVC(kernel="precomputed", tol=1e-9).fit(proxy, y).intercept_
    assert_allclose(model.decision_function(new), new @ kept @ kept.T @ (y * best.x) + b, atol=5e-3)
