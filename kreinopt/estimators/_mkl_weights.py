"""How EasyMKL and SimpleMKL reach their kernel weights for one binary problem."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg
import scipy.optimize

from kreinopt.estimators._fits import Fit
from kreinopt.formulations import WeightedDual
from kreinopt.program import Task
from kreinopt.solvers import (
    Backend,
    Budget,
    ConvexSolver,
    Point,
    Settings,
    Solution,
    Status,
    solve_quietly,
    with_report,
)

_MOST_ROUNDS = 100
_STEP_LENGTHS = 0.4 ** np.arange(12)
# The gap between kernels is of first order in α's error, so each SVM is solved this much better.
_MARGIN = 0.03
_RIDGE = 1e-8
_LARGEST_CONE_PROBLEM = 1000


def fit_weights_then_svm(
    formulation: WeightedDual, task: Task, backend: Backend | None, settings: Settings
) -> Fit:
    """Solve the statement for d, then the SVM on it. The result is certified only if both are."""
    budget = Budget(replace(settings, max_iter=None))
    weights, _ = solve_quietly(formulation.program(task), backend, settings)
    rest = replace(budget.remaining(), max_iter=settings.max_iter)
    fit = Fit.read(*solve_quietly(formulation.dual(task, weights.values["d"]), backend, rest))
    svm = fit.solution
    worse = max(weights, svm, key=lambda solution: solution.certificate.worst)
    solution = replace(
        _with_costs(svm, [weights, svm]),
        status=worse.status,
        certificate=worse.certificate,
        values={**weights.values, **svm.values},
        statement=f"{weights.statement}\n\nand then\n\n{svm.statement}",
    )
    return replace(fit, solution=solution)


@dataclass(frozen=True, eq=False)
class _Relaxation:
    """The SVM at weights d. `images` are K̃_m v, and `norms` ½ vᵀK̃_m v: the bound's slope in d."""

    d: np.ndarray
    fit: Fit
    point: Point | None
    images: np.ndarray
    norms: np.ndarray

    @property
    def bound(self) -> float:
        return self.fit.solution.objective

    @property
    def gap(self) -> float:
        """How far SimpleMKL's objective at this α lies above the bound, relative to the bound."""
        return float(max(self.norms.max() - self.d @ self.norms, 0.0) / (abs(self.bound) or 1.0))


def fit_by_relaxations(
    formulation: WeightedDual, task: Task, backend: Backend | None, settings: Settings
) -> Fit:
    """SimpleMKL by SVM duals: Newton steps in d raise the lower bound until it meets the objective."""
    kernels = formulation.kernels(task)
    budget = Budget(replace(settings, tol=settings.tol * _MARGIN, max_iter=None))
    solved: list[Solution] = []

    def relax(d: np.ndarray, start: Point | None) -> _Relaxation:
        program = formulation.dual(task, d)
        solver = ConvexSolver(program, start)
        solved.append(solver.solve(backend, replace(budget.remaining(), max_iter=settings.max_iter)))
        v = task.y * solved[-1].values["alpha"]
        images = kernels.images(v)
        fit = Fit.read(with_report(solved[-1], program), program)
        return _Relaxation(d, fit, solver.point, images, v @ images / 2)

    def improved(current: _Relaxation) -> _Relaxation | None:
        alpha, upper = current.fit.solution.values["alpha"], formulation.C * task.weight
        free = np.flatnonzero((alpha > 1e-8 * alpha.max()) & (alpha < (1 - 1e-8) * upper))
        among = np.stack([K[np.ix_(free, free)] for K in kernels.matrices], axis=-1) @ current.d
        target = _newton_point(current.d, current.norms, _curvature(among, current.images[free]))
        noise = _MARGIN * settings.tol * abs(current.bound)
        for length in _STEP_LENGTHS:
            trial = relax((1 - length) * current.d + length * target, current.point)
            rise = trial.bound - current.bound
            if rise > noise or (rise > -noise and trial.gap < current.gap):
                return trial
            if budget.exhausted():
                break
        return None

    current = relax(np.full(len(kernels), 1 / len(kernels)), None)
    history, status = [current.bound], Status.INACCURATE
    while current.gap > (1 - _MARGIN) * settings.tol:
        if current.fit.solution.certificate.worst > settings.tol:
            status = current.fit.solution.status
            break
        if budget.exhausted() or len(history) > _MOST_ROUNDS:
            status = budget.exhausted() or Status.ITERATION_LIMIT
            break
        if (better := improved(current)) is None:
            break
        current = better
        history.append(current.bound)

    svm = current.fit.solution
    certificate = replace(svm.certificate, gap=svm.certificate.gap + current.gap, tol=settings.tol)
    status = budget.exhausted() or (status if svm.status == Status.OPTIMAL else svm.status)
    solution = replace(
        _with_costs(svm, solved),
        status=Status.OPTIMAL if certificate.passed else status,
        certificate=certificate,
        history=tuple(history),
    )
    fit = replace(current.fit, solution=solution)
    if solution.status == Status.INACCURATE and backend is None and len(task.y) <= _LARGEST_CONE_PROBLEM:
        # Kernels of low rank leave α undetermined and the bound with kinks. The cone form does not mind.
        rest = replace(settings, time_limit=budget.remaining().time_limit)
        whole = Fit.read(*solve_quietly(formulation.program(task), None, rest))
        return min(fit, whole, key=lambda candidate: candidate.solution.certificate.worst)
    return fit


def _curvature(kernel: np.ndarray, images: np.ndarray) -> np.ndarray:
    """Minus the bound's Hessian in d. As d moves, the free α keep their margins at 1 and yᵀα at 0."""
    if len(kernel) < 2 or not kernel.any():
        return np.zeros((images.shape[1],) * 2)
    # Moves that sum to zero are those of all free samples against the last.
    reduced = kernel[:-1, :-1] - kernel[:-1, -1:] - kernel[-1:, :-1] + kernel[-1, -1]
    ridge = _RIDGE * kernel.diagonal().max()
    while True:
        try:
            root = scipy.linalg.cholesky(reduced + ridge * np.eye(len(reduced)), lower=True)
        except np.linalg.LinAlgError:  # float32 entries are semi-definite only to their rounding
            ridge *= 100
        else:
            half = scipy.linalg.solve_triangular(root, images[:-1] - images[-1], lower=True)
            return half.T @ half


def _newton_point(d: np.ndarray, slope: np.ndarray, curvature: np.ndarray) -> np.ndarray:
    """The maximum over the simplex of the bound's quadratic model at d."""
    ridge = _RIDGE * (curvature.diagonal() + np.abs(slope).max())
    root = scipy.linalg.cholesky(curvature + np.diag(ridge))
    peak = root @ d + scipy.linalg.solve_triangular(root, slope - d @ slope, trans="T")
    # The point of a convex hull nearest to the origin is a non-negative least-squares problem.
    corners = root - peak[:, None]
    corners /= np.linalg.norm(corners @ d) or 1.0
    mix, _ = scipy.optimize.nnls(
        np.vstack([corners, np.ones(len(d))]), np.append(np.zeros(len(d)), 1.0), maxiter=100 * len(d)
    )
    return mix / mix.sum()


def _with_costs(solution: Solution, solved: list[Solution]) -> Solution:
    return replace(
        solution,
        solver="+".join(dict.fromkeys(s.solver for s in solved)),
        iterations=sum(s.iterations for s in solved),
        compile_seconds=sum(s.compile_seconds for s in solved),
        solve_seconds=sum(s.solve_seconds for s in solved),
    )
