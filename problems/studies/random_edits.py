"""Random edits and scalings of the Kreĭn SVM on the native solver, checked by plain cvxpy on Clarabel.

This judges objectives. `random_scores` judges the scores of new points.
"""

import warnings
from collections import Counter
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

from kreinopt.errors import InfeasibleError, SolverError
from kreinopt.formulations import Program
from kreinopt.gram import Gram
from kreinopt.solvers import solve
from problems.studies._timing import run_script


@dataclass
class Edit:
    """min ½ vᵀ|K|v + ½ Σ ridge·α² + linearᵀα with v = y∘α, on bounds and rows (equalities first)."""

    K: np.ndarray
    y: np.ndarray
    ridge: np.ndarray
    linear: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    rows: np.ndarray
    sides: np.ndarray
    n_equal: int

    def value(self, alpha):
        values, vectors = np.linalg.eigh(self.K)
        curved = np.abs(values) @ ((self.y * alpha) @ vectors) ** 2 + self.ridge @ alpha**2
        return curved / 2 + self.linear @ alpha

    def constraints(self, alpha, unit=1.0, row_scales=None):
        low, high = np.isfinite(self.lower), np.isfinite(self.upper)
        constraints = {}
        if low.any():
            constraints["lower"] = alpha[low] >= unit * self.lower[low]
        if high.any():
            constraints["upper"] = alpha[high] <= unit * self.upper[high]
        for k, (row, side) in enumerate(zip(self.rows, self.sides, strict=True)):
            scale = 1.0 if row_scales is None else row_scales[k]
            left, right = (scale * row) @ alpha, scale * unit * side
            constraints[f"row{k}"] = left == right if k < self.n_equal else left <= right
        return constraints


def draw(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(4, 60))
    X = rng.normal(size=(n, rng.integers(1, 6)))
    if rng.random() < 0.2:
        X[: n // 3] = X[-(n // 3) :]  # repeated samples
    kernels = (
        lambda: np.tanh(X @ X.T - 0.5),
        lambda: np.exp(-(cdist(X, X, "cityblock") ** 2) / X.shape[1] ** 2),
        lambda: X @ (X * rng.choice([-1, 1], X.shape[1])).T,
        lambda: (lambda noise: noise + noise.T)(rng.normal(size=(n, n)) / np.sqrt(n)),
    )
    K, y = kernels[rng.integers(4)](), rng.permutation(np.resize([1.0, -1.0, 1.0], n))
    upper = 10 ** rng.uniform(-2, 3) * (rng.uniform(0.1, 2, n) if rng.random() < 0.5 else np.ones(n))
    lower = upper * [0.0, 0.0, -1.0, rng.uniform(-1, 1, n) * (rng.random(n) < 0.3)][rng.integers(4)]
    inside = lower + (upper - lower) * rng.random(n) * rng.choice([0.1, 1])
    ridge = 10 ** rng.uniform(-3, 1) * rng.uniform(0.5, 1, n) * (rng.random() < 0.35)
    if ridge.any() or rng.random() < 0.1:  # with no ridge, this may be unbounded
        upper = np.where(rng.random(n) < rng.choice([0.3, 1]), np.inf, upper)
        lower = np.where(rng.random(n) < rng.choice([0, 0.3]), -np.inf, lower)
    linear = [-np.ones(n), -np.ones(n), rng.normal(size=n) - 0.5, np.zeros(n)][rng.integers(4)]

    n_equal, n_unequal = int(rng.choice([0, 1, 1, 2, 3])), int(rng.choice([0, 0, 1, 2, 5]))
    kinds = (lambda: np.ones(n), lambda: rng.normal(size=n), lambda: y * (rng.random(n) < 0.5), lambda: y)
    rows = np.array([kinds[rng.integers(4)]() for _ in range(n_equal + n_unequal)]).reshape(-1, n)
    sides = rows @ inside
    sides[n_equal:] += np.abs(inside).sum() * rng.choice([0, 0.01, 0.3], n_unequal)
    if n_equal and rng.random() < 0.6:
        rows[0], sides[0] = y, 0.0
    if len(rows) and rng.random() < 0.1:  # probably infeasible
        sides[-1] -= np.abs(inside).sum() * rng.uniform(0.5, 30)
    return Edit(K, y, ridge, linear, lower, upper, rows, sides, n_equal)


def reference(edit):
    """Status and objective of the problem at its natural scale, with none of kreinopt's code."""
    k, bounds = edit.n_equal, np.column_stack([edit.lower, edit.upper])
    rows = edit.rows[k:], edit.sides[k:], edit.rows[:k], edit.sides[:k]
    if linprog(np.zeros(len(edit.y)), *rows, bounds=bounds).status == 2:
        return "infeasible", None
    values, vectors = np.linalg.eigh(edit.K)
    kept = np.abs(values) > 1e-13 * np.abs(values).max()
    factor = (vectors[:, kept] * np.sqrt(np.abs(values[kept]))).T * edit.y
    # Clarabel stops at some huge value on many unbounded problems, so look for a flat downhill ray first.
    flat = np.vstack([vectors[:, kept].T * edit.y, edit.rows[:k]])
    room = np.isinf(bounds) * [-1, 1]
    ray = linprog(edit.linear, edit.rows[k:], 0 * edit.sides[k:], flat, np.zeros(len(flat)), bounds=room)
    if not edit.ridge.any() and ray.success and ray.fun < -1e-6:
        return "unbounded", None
    alpha = cp.Variable(len(edit.y))
    objective = cp.sum_squares(factor @ alpha) / 2 + edit.ridge @ cp.square(alpha) / 2 + edit.linear @ alpha
    problem = cp.Problem(cp.Minimize(objective), list(edit.constraints(alpha).values()))
    try:
        problem.solve(solver="CLARABEL", tol_gap_abs=1e-11, tol_gap_rel=1e-9, tol_feas=1e-10)
    except cp.SolverError:
        return "failed", None
    # The simplex method has found a feasible point, so Clarabel is wrong if it says that there is none.
    return ("failed" if problem.status == "infeasible" else problem.status), problem.value


def ours(edit, seed, solver):
    """The same problem with α, the objective and each row in other units, from 1e-6 to 1e6."""
    rng = np.random.default_rng([seed, 1])
    unit, cost, *row_scales = 10 ** (rng.uniform(-6, 6, 2 + len(edit.rows)) * (rng.random() < 0.6))
    alpha = cp.Variable(len(edit.y))
    objective = Gram(edit.K / unit**2).quad(cp.multiply(edit.y, alpha)) / 2 + (edit.linear / unit) @ alpha
    objective += (edit.ridge / unit**2) @ cp.square(alpha) / 2
    constraints = edit.constraints(alpha, unit, row_scales)
    try:
        solution = solve(
            Program(objective=cost * objective, variables={"a": alpha}, constraints=constraints), solver
        )
    except InfeasibleError as error:
        return ("unbounded" if "unbounded" in str(error) else "infeasible"), None, None
    except SolverError:
        return "failed", None, None
    return solution.status, solution.objective / cost, solution.values["a"] / unit


def verdict(seed, solver="native"):
    edit = draw(seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        (expected, best), (status, objective, alpha) = reference(edit), ours(edit, seed, solver)
    if status not in ("optimal", "infeasible", "unbounded"):
        return "not certified, and said so"
    if expected not in ("optimal", "infeasible", "unbounded"):
        return "no reference"
    if status != expected:
        return "wrong"
    if status != "optimal":
        return f"{status}, as the reference"
    excess = edit.rows @ alpha - edit.sides
    excess[: edit.n_equal] = np.abs(excess[: edit.n_equal])
    sizes = np.abs(edit.rows) @ np.abs(alpha)
    in_bounds = np.all(np.abs(np.clip(alpha, edit.lower, edit.upper) - alpha) <= 1e-12 * np.abs(alpha))
    if (
        in_bounds
        and np.all(excess <= 1e-4 * sizes + 1e-7)
        and abs(objective - best) <= 1e-4 * abs(best) + 1e-7
    ):
        return "the same objective"
    if in_bounds and np.all(excess <= 1e-12 * sizes) and edit.value(alpha) < best:
        return "feasible, and lower than the reference"
    return "wrong"


def main(quick=False):
    counts = Counter()
    for seed in range(20 if quick else 10_000):
        counts[outcome := verdict(seed)] += 1
        if outcome in ("wrong", "not certified, and said so"):
            print(f"seed {seed}: {outcome}", flush=True)
    for outcome, count in counts.most_common():
        print(f"{count:6,}  {outcome}")
    return counts


if __name__ == "__main__":
    run_script(main)
