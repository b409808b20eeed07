"""Small problems, and solutions to them that use nothing of kreinopt."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog
from sklearn.svm import SVC

TANH = {"kernel": "sigmoid", "kernel_params": {"gamma": 0.5, "coef0": -0.5}}


class Problem(NamedTuple):
    K: np.ndarray
    y: np.ndarray
    K_test: np.ndarray
    y_test: np.ndarray


def tanh(X, Z, gamma=0.5):
    return np.tanh(gamma * np.asarray(X) @ np.asarray(Z).T - 0.5)


def points(n, classes=2, seed=0):
    y = np.arange(n) % classes
    centres = 1.2 * (np.array([[0, 0, 0, 0], [1, 1, 1, 1]]) if classes == 2 else 2 * np.eye(4))
    return np.random.default_rng(seed).standard_normal((n, 4)) + centres[y], y


def problem(n=60, classes=2, seed=0, kernel=tanh):
    X, y = points(n + 200, classes, seed)
    K = kernel(X, X[:n])
    return Problem(K[:n], y[:n], K[n:], y[n:])


def tanh_stack(X, Z):
    return np.stack([tanh(X, Z, gamma) for gamma in (0.5, 0.2, 1.0)], axis=-1)


def treated(K, treat=np.abs):
    """The matrix with a treated spectrum, and the map of test rows that goes with it."""
    D, U = np.linalg.eigh(K)
    kept = np.abs(D) > 1e-11 * np.abs(D).max()
    D, U = D[kept], U[:, kept]
    return U * treat(D) @ U.T, U * (treat(D) / D) @ U.T


def libsvm(K, y, K_test, C=1.0, *, treat=np.abs, sample_weight=None, class_weight=None):
    """The test scores and the dual objective of libsvm on the treated matrix."""
    matrix, test_map = treated(K, treat)
    svm = SVC(C=C, kernel="precomputed", tol=1e-9, class_weight=class_weight).fit(matrix, y, sample_weight)
    v, support = svm.dual_coef_[0], svm.support_
    objective = v @ matrix[np.ix_(support, support)] @ v / 2 - np.abs(v).sum()
    return svm.decision_function(K_test @ test_map), objective


def assert_same_svm(model, K, y, K_test, scores, atol, weight=None):
    """With no free support vector the intercept is any point of an interval: ours must lose no more."""
    apart = model.decision_function(K_test) - scores
    np.testing.assert_allclose(apart, apart.mean(), atol=atol / 2)
    sign, own = np.where(y == y.max(), 1, -1), model.decision_function(K)
    ours, theirs = (
        np.average(np.maximum(1 - sign * f, 0), weights=weight) for f in (own, own - apart.mean())
    )
    assert ours <= theirs + atol / 10


def lp_svm(S, y, C=1.0, *, weight=1.0, free_sign=False):
    """The optimal objective, coefficients and intercept, from linprog."""
    n, y = len(y), np.where(y == y.max(), 1.0, -1.0)
    columns = np.hstack([np.diag(y), -np.diag(y)]) if free_sign else np.diag(y)
    m = columns.shape[1]
    result = linprog(
        np.r_[np.ones(m), C * weight * np.ones(n), 0],
        A_ub=-np.column_stack([y[:, None] * (S @ columns), np.eye(n), y]),
        b_ub=-np.ones(n),
        bounds=[(0, None)] * (m + n) + [(None, None)],
    )
    return result.fun, columns @ result.x[:m], result.x[-1]


def pooled(stack, count=None):
    """Q, l and each pair's kernel."""
    n, _, n_kernels = stack.shape
    pairs = [np.linalg.eigh(stack[:, :, m]) for m in range(n_kernels)]
    values = np.concatenate([pair[0] for pair in pairs])
    order = np.argsort(-np.abs(values), kind="stable")[: count or n]
    return np.hstack([pair[1] for pair in pairs])[:, order], values[order], order // n


def askf_objective(Q, values, y, alpha, t, beta=1.0, gamma=1.0, power=1):
    """The paper's objective with every n x n matrix formed."""
    v, learned = np.where(y == y.max(), alpha, -alpha), Q * t @ Q.T
    distance = np.linalg.norm(learned - Q * values @ Q.T)
    return v @ learned @ v / 2 - alpha.sum() - beta * t.sum() + gamma * distance**power


def askf_svm(stack, y, test, t, C=1.0):
    """libsvm on Q diag(t) Qᵀ, with each eigenvector extended through its own kernel: scores and α."""
    Q, values, origins = pooled(stack, len(t))
    svm = SVC(C=C, kernel="precomputed", tol=1e-9).fit(Q * t @ Q.T, y)
    extended = np.column_stack([test[:, :, m] @ Q[:, i] / values[i] for i, m in enumerate(origins)])
    alpha = np.zeros(len(y))
    alpha[svm.support_] = np.abs(svm.dual_coef_[0])
    return svm.decision_function(extended * t @ Q.T), alpha


def features(K, K_test):
    """Explicit features of the training and the test rows, whose inner products are the flipped kernel."""
    D, U = np.linalg.eigh(K)
    kept = np.abs(D) > 1e-11 * np.abs(D).max()
    to_features = U[:, kept] * np.sign(D[kept]) / np.sqrt(np.abs(D[kept]))
    return K @ to_features, K_test @ to_features


def regression(n=50, seed=0, kernel=tanh):
    X, _ = points(n + 100, seed=seed)
    y = np.sin(X[:, 0]) + X[:, 1] / 2 + 0.1 * np.random.default_rng(seed).standard_normal(len(X))
    K = kernel(X, X[:n])
    return Problem(K[:n], y[:n], K[n:], y[n:])
