import contextlib
import io
from dataclasses import replace

import numpy as np
from scipy import sparse

from kreinopt.solvers.contract import Answer, Backend, Budget, ConicProblem, Point, Settings, Status, point_of

_STATUSES = {
    "solved": Status.OPTIMAL,
    "solved inaccurate": Status.ITERATION_LIMIT,
    "maximum iterations reached": Status.ITERATION_LIMIT,
    "run time limit reached": Status.TIME_LIMIT,
    "primal infeasible": Status.INFEASIBLE,
    "dual infeasible": Status.UNBOUNDED,
    "primal infeasible inaccurate": Status.INFEASIBLE,
    "dual infeasible inaccurate": Status.UNBOUNDED,
}

_MOST_ITERATIONS = 10_000
_FIRST_PASS = {"LP": 200, "QP": 2000}
_LATER_PASSES = 100
_LARGEST_WEIGHT = 1e3


class OSQP(Backend):
    """With one step size for all rows, ADMM crawls on LP-SVM and other degenerate problems.

    So if a first pass does not converge, short passes follow that double the weight of each row that is
    active and halve that of the others. The option `reweight=False` gives OSQP as it comes.
    """

    name = "osqp"
    _package = "osqp"
    _margin = 0.3

    def solve(self, problem: ConicProblem, settings: Settings, start: Point | None) -> Answer:
        options = {
            "eps_abs": settings.tol,
            "eps_rel": settings.tol,
            "eps_prim_inf": 1e-8,
            "eps_dual_inf": 1e-8,
            "max_iter": settings.max_iter or _MOST_ITERATIONS,
            "polishing": True,
            "verbose": False,
            "reweight": True,
            **({} if settings.time_limit is None else {"time_limit": settings.time_limit}),
            **settings.options,
        }
        own = {key: value for key, value in options.items() if key != "reweight"}
        budget = Budget(replace(settings, max_iter=own["max_iter"], time_limit=own.get("time_limit")))
        length = _FIRST_PASS["QP" if problem.P.nnz else "LP"] if options["reweight"] else own["max_iter"]
        is_equality, weights = np.arange(len(problem.b)) < problem.cones.zero, np.ones(len(problem.b))
        while True:
            left = budget.remaining()
            own["max_iter"] = min(length, left.max_iter or length)
            if left.time_limit is not None:
                own["time_limit"] = left.time_limit
            answer = _run(problem, weights, is_equality, own, start)
            budget.iterations += answer.iterations
            answer, start = replace(answer, iterations=budget.iterations, options=options), point_of(answer)
            if start is None or answer.status != Status.ITERATION_LIMIT:
                return answer
            if _error(problem, is_equality, *start) <= options["eps_abs"]:
                return replace(answer, status=Status.OPTIMAL, backend_status="solved by reweighted passes")
            if limit := budget.exhausted():
                return replace(answer, status=limit)
            is_active = is_equality | (start[1] > 1e-12 * weights)
            weights = np.clip(weights * np.where(is_active, 2.0, 0.5), 1 / _LARGEST_WEIGHT, _LARGEST_WEIGHT)
            # OSQP's own scaling would undo the weights, and its own test would judge the weighted rows.
            length = _LATER_PASSES
            own |= {
                "scaling": 0,
                "adaptive_rho": False,
                "rho": 0.3,
                "check_termination": 0,
                "polishing": False,
            }
            own |= dict.fromkeys(("eps_abs", "eps_rel", "eps_prim_inf", "eps_dual_inf"), 1e-30)


def _run(
    problem: ConicProblem, weights: np.ndarray, is_equality: np.ndarray, options: dict, start: Point | None
) -> Answer:
    import osqp

    A, upper = problem.A.copy(), weights * problem.b
    A.data *= weights[A.indices]
    solver = osqp.OSQP()
    # OSQP prints some messages even when it is quiet.
    with contextlib.nullcontext() if options["verbose"] else contextlib.redirect_stdout(io.StringIO()):
        P = sparse.triu(problem.P, format="csc")
        solver.setup(P, problem.q, A, np.where(is_equality, upper, -np.inf), upper, **options)
        if start is not None:
            solver.warm_start(start[0], start[1] / weights)
        result = solver.solve(raise_error=False)
    if result.info.status == "interrupted":
        raise KeyboardInterrupt
    return Answer(
        status=_STATUSES.get(result.info.status, Status.FAILED),
        x=result.x,
        y=result.y * weights,
        iterations=result.info.iter,
        backend_status=result.info.status,
    )


def _error(problem: ConicProblem, is_equality: np.ndarray, x: np.ndarray, y: np.ndarray) -> float:
    slack, curved = problem.b - problem.A @ x, problem.P @ x
    primal = np.where(is_equality, np.abs(slack), -slack).max(initial=0.0) / max(np.abs(x).max(), 1.0)
    dual = np.abs(curved + problem.q + problem.A.T @ y).max()
    return max(primal, dual, np.abs(y * slack).sum() / max(abs(x @ (curved / 2 + problem.q)), 1.0))
