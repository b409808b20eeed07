"""Primal statements as papers print them. Each is stated on kreinopt's function, and for plain cvxpy on a factor."""

from types import SimpleNamespace

import cvxpy as cp
import numpy as np
from scipy.spatial.distance import cdist

from kreinopt.formulations import Program
from kreinopt.gram import Gram
from kreinopt.solvers import solve
from kreinopt.solvers.native._native import ALGORITHMS, Native


def problem(n=70, seed=0, kernel="tent", classes=3):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (n, 2))
    y = np.where(X[:, 0] * X[:, 1] + 0.4 * rng.normal(size=n) > 0, 1.0, -1.0)
    K = np.maximum(0, 1 - cdist(X, X, "cityblock") / 1.4)
    if kernel == "thin":
        K = X @ np.diag([1.0, -0.5]) @ X.T + (X @ X.T) ** 2 / 8
    members = np.column_stack([X[:, 0] + y > 0, X[:, 1] > 0.5])
    return SimpleNamespace(
        K=K,
        n=n,
        y=y,
        t=np.sin(2 * X[:, 0]) + X[:, 1] / 2 + 0.2 * rng.normal(size=n),
        Y=np.eye(classes)[(cdist(X, X[:classes]) + rng.normal(size=(n, classes)) / 3).argmin(axis=1)],
        w=rng.uniform(1, 5, n),
        A=members / members.sum(axis=0) - 1 / n,
    )


def _hinges(f, d):
    return cp.pos(1 - cp.multiply(d.y, f.scores))


def _hinge(f, d):
    return f.squared_norm / 2 + d.w @ _hinges(f, d)


def _margin_loss(loss):
    return lambda f, d: (f.squared_norm / 2 + d.w @ loss(cp.multiply(d.y, f.scores)), [])


def _residual_loss(loss):
    return lambda f, d: (f.squared_norm / 2 + d.w @ loss(d.t - f.scores), [])


def _fair(statement):
    return lambda f, d: (statement(f, d)[0], [cp.abs(f.scores @ d.A) <= 0.01])


def _slacks(f, d):
    xi = cp.Variable(d.n)
    return f.squared_norm / 2 + d.w @ xi, [cp.multiply(d.y, f.scores) >= 1 - xi, xi >= 0]


def _nu_regression(f, d):
    tube, r = cp.Variable(nonneg=True), d.t - f.scores
    return f.squared_norm / 2 + d.w @ (cp.pos(r - tube) + cp.pos(-r - tube)) + d.n * tube, []


def _own(f, d):
    return cp.sum(cp.multiply(d.Y, f.scores), axis=1)


PIECEWISE = {
    "hinge": lambda f, d: (_hinge(f, d), []),
    "slacks": _slacks,
    "hard margin": lambda f, d: (f.squared_norm, [cp.multiply(d.y, f.scores) >= 1]),
    "squared hinge": _margin_loss(lambda m: cp.square(cp.pos(1 - m))),
    "Huber hinge": _margin_loss(lambda m: cp.huber(cp.pos(1 - m), 0.3)),
    "three slopes": _margin_loss(lambda m: cp.maximum(0, 1 - m, 1 - 3 * m)),
    "Huber": _residual_loss(lambda r: cp.huber(r, 0.1)),
    "pinball": _residual_loss(lambda r: cp.maximum(0.8 * r, -0.2 * r)),
    "pinball by abs": _residual_loss(lambda r: cp.abs(r) / 2 + 0.3 * r),
    "tube": _residual_loss(lambda r: cp.pos(cp.abs(r) - 0.1)),
    "squared tube": _residual_loss(lambda r: cp.square(cp.pos(cp.abs(r) - 0.1))),
    "a tube that is learned": _nu_regression,
    "fair hinge": _fair(lambda f, d: (_hinge(f, d), [])),
    "a budget over groups": lambda f, d: (_hinge(f, d), [cp.norm1(f.scores @ d.A) <= 0.02]),
    "an equality": lambda f, d: (_hinge(f, d), [cp.sum(f.scores) == 5]),
    "a bound on every score": lambda f, d: (_hinge(f, d), [cp.abs(f.scores) <= 1.1]),
    "a penalised intercept": lambda f, d: (_hinge(f, d) + 50 * cp.square(f.intercept - 1), []),
    "a bounded intercept": lambda f, d: (_hinge(f, d), [f.intercept >= 0.7]),
}
SMOOTH = {
    "logistic": _margin_loss(lambda m: cp.logistic(-m)),
    "logistic by log_sum_exp": _margin_loss(lambda m: cp.log_sum_exp(cp.vstack([0 * m, -m]), axis=0)),
    "exponential": _margin_loss(lambda m: cp.exp(-m)),
    "squares": _residual_loss(cp.square),
    "fair logistic": _fair(_margin_loss(lambda m: cp.logistic(-m))),
    "fair squares": _fair(_residual_loss(cp.square)),
}
GENERAL = {
    "elastic net": lambda f, d: (_hinge(f, d) + cp.norm1(f.coef) / 3, []),
    "sparse logistic": lambda f, d: (SMOOTH["logistic"](f, d)[0] + cp.norm1(f.coef) / 3, []),
    "small groups": lambda f, d: (
        _hinge(f, d) + cp.sum(cp.norm(cp.reshape(f.coef, (-1, 5), order="C"), axis=1)),
        [],
    ),
    "large groups": lambda f, d: (_hinge(f, d) + cp.norm(f.coef[:35]) + cp.norm(f.coef[35:]), []),
    "norm ball": lambda f, d: (d.w @ _hinges(f, d), [f.squared_norm <= 20]),
    "sum_largest": lambda f, d: (f.squared_norm / 2 + 3 * cp.sum_largest(_hinges(f, d), 20), []),
    "power 1.5": _margin_loss(lambda m: cp.pos(1 - m) ** 1.5),
    "entropy": lambda f, d: (_hinge(f, d) - cp.sum(cp.entr(3 + f.scores)) / 10, []),
    "hinge and squares": lambda f, d: (_hinge(f, d) + cp.sum_squares(cp.diff(f.scores)) / 10, []),
}
MAXIMA = {
    "Crammer and Singer": lambda f, d: (
        f.squared_norm / 2 + d.w @ (cp.max(f.scores + 1 - d.Y, axis=1) - _own(f, d)),
        [cp.sum(f.intercept) == 0],
    ),
    "Weston and Watkins": lambda f, d: (
        f.squared_norm / 2 + cp.sum(cp.pos(f.scores + 1 - d.Y - _own(f, d)[:, None])),
        [cp.sum(f.intercept) == 0],
    ),
}
MULTINOMIAL = {
    "multinomial": lambda f, d: (
        f.squared_norm / 2 + d.w @ (cp.log_sum_exp(f.scores, axis=1) - _own(f, d)),
        [cp.sum(f.intercept) == 0],
    ),
    "several squares": lambda f, d: (f.squared_norm / 2 + cp.sum_squares(f.scores - d.Y), []),
}
ALL = PIECEWISE | SMOOTH | GENERAL | MAXIMA | MULTINOMIAL


def only(algorithm):
    return Native(tuple(each for each in ALGORITHMS if type(each).__name__ == algorithm))


def _function(scores, squared_norm, coef, shape):
    b = cp.Variable(shape)
    rows = cp.outer(np.ones(scores.shape[0]), b) if shape else b
    return SimpleNamespace(scores=scores + rows, squared_norm=squared_norm, coef=coef, intercept=b)


def ours(statement, d, solver, *, raw=False, columns=None, gram=None, **settings):
    """The solution and the training scores."""
    gram, shape = gram or Gram(d.K), () if columns is None else (columns,)
    w = cp.Variable((d.n, *shape))
    f = _function(gram @ w, gram.quad(w), w, shape) if raw else gram.function(columns=columns)
    objective, constraints = statement(f, d)
    named = {f"c{k}": constraint for k, constraint in enumerate(constraints)}
    program = Program(objective=objective, variables={"b": f.intercept}, constraints=named)
    return solve(program, solver, **settings), f.scores.value


def plain(statement, d, columns=None):
    """The optimum and the training scores, with none of kreinopt's code."""
    values, vectors = np.linalg.eigh(d.K)
    kept, shape = np.abs(values) > 1e-10 * np.abs(values).max(), () if columns is None else (columns,)
    F, z = vectors[:, kept] * np.sqrt(np.abs(values[kept])), cp.Variable((kept.sum(), *shape))
    f = _function(F @ z, cp.sum_squares(z), (F / values[kept]) @ z, shape)
    objective, constraints = statement(f, d)
    return cp.Problem(cp.Minimize(objective), constraints).solve("CLARABEL"), f.scores.value
