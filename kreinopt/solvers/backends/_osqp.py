import threading
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from kreinopt.solvers.backends._interrupt import interruptibly
from kreinopt.solvers.contract import Answer, Backend, Budget, ConicProblem, Point, Settings, Status, point_of

_STATUSES = {
    "solved": Status.OPTIMAL,
    "solved inaccurate": Status.ITERATION_LIMIT,
    "maximum iterations reached": Status.ITERATION_LIMIT,
    "run time limit reached": Status.TIME_LIMIT,
    "primal infeasible": Status.INFEASIBLE,
    "dual infeasible": Status.UNBOUNDED,
}
# What OSQP guesses when it is stopped at a limit. It then has no point.
_GUESSES = ("primal infeasible inaccurate", "dual infeasible inaccurate")

_MOST_ITERATIONS = 10_000
_FIRST_PASS = {"LP": 200, "QP": 2000}
_LATER_PASSES = 100
_LARGEST_WEIGHT = 1e3
# In the later passes OSQP's own scaling would undo the weights, and its own test would judge the weighted rows.
_REWEIGHTED = {
    "scaling": 0,
    "adaptive_rho": False,
    "rho": 0.3,
    "check_termination": 0,
    "polishing": False,
    **dict.fromkeys(("eps_abs", "eps_rel", "eps_prim_inf", "eps_dual_inf"), 1e-30),
}


class OSQP(Backend):
    """With one step size for all rows, ADMM crawls on LP-SVM and other degenerate problems.

    So if a first pass does not converge, short passes follow that double the weight of each row that is
    active and halve that of the others. The option `reweight=False` turns that off.
    """

    name = "osqp"
    _package = "osqp"
    _extras = "polished, and with its rows reweighted if a first pass does not converge"
    _margin = 0.3

    def solve(self, problem: ConicProblem, settings: Settings, start: Point | None) -> Answer:
        aids = {"eps_prim_inf": 1e-8, "eps_dual_inf": 1e-8, "polishing": True} if self.rescale else {}
        options: dict[str, Any] = {
            "eps_abs": settings.tol,
            "eps_rel": settings.tol,
            **aids,
            "max_iter": settings.max_iter or _MOST_ITERATIONS,
            "verbose": False,
            "reweight": self.rescale,
            **({} if settings.time_limit is None else {"time_limit": settings.time_limit}),
            **settings.options,
        }
        later = {key: value for key, value in _REWEIGHTED.items() if key not in settings.options}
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
            if "later_passes" in options and answer.status == Status.OPTIMAL:  # on the weighted rows only
                answer = replace(answer, status=Status.ITERATION_LIMIT)
            if answer.status != Status.ITERATION_LIMIT:
                return answer
            if start is None or not options["reweight"]:
                return replace(answer, status=budget.exhausted() or answer.status)
            if _error(problem, is_equality, *start) <= options["eps_abs"]:
                return replace(answer, status=Status.OPTIMAL, backend_status="solved by reweighted passes")
            if limit := budget.exhausted():
                return replace(answer, status=limit)
            is_active = is_equality | (start[1] > 1e-12 * weights)
            weights = np.clip(weights * np.where(is_active, 2.0, 0.5), 1 / _LARGEST_WEIGHT, _LARGEST_WEIGHT)
            length, own, options = _LATER_PASSES, own | later, options | {"later_passes": later}


def _run(
    problem: ConicProblem, weights: np.ndarray, is_equality: np.ndarray, options: dict, start: Point | None
) -> Answer:
    import osqp

    A, upper = problem.A.copy(), weights * problem.b
    A.data *= weights[A.indices]
    lower = np.where(is_equality, upper, -np.inf)
    # OSQP prints, however quiet, if it has no active row to polish on. So it gets the row 0 = 0.
    n_added = int(bool(options.get("polishing", options.get("polish"))) and not is_equality.any())
    A.resize(len(upper) + n_added, A.shape[1])
    lower, upper = np.pad(lower, (0, n_added)), np.pad(upper, (0, n_added))

    def run(stop: threading.Event) -> Any:
        solver = osqp.OSQP()
        try:
            solver.setup(sparse.triu(problem.P, format="csc"), problem.q, A, lower, upper, **options)
        except osqp.OSQPException as error:  # it holds a number only
            raise ValueError(
                osqp.SolverError(error.args[0]).name if error.args else "setup failed"
            ) from error
        if start is not None:
            solver.warm_start(start[0], np.pad(start[1] / weights, (0, n_added)))
        return None if stop.is_set() else solver.solve(raise_error=False)

    result = interruptibly(run)
    if result.info.status in _GUESSES:
        return Answer(
            status=Status.ITERATION_LIMIT, iterations=result.info.iter, backend_status=result.info.status
        )
    if result.info.status == "interrupted":
        raise KeyboardInterrupt
    return Answer(
        status=_STATUSES.get(result.info.status, Status.FAILED),
        x=result.x,
        y=result.y[: len(weights)] * weights,
        iterations=result.info.iter,
        backend_status=result.info.status,
    )


def _error(problem: ConicProblem, is_equality: np.ndarray, x: np.ndarray, y: np.ndarray) -> float:
    slack, curved = problem.b - problem.A @ x, problem.P @ x
    primal = np.where(is_equality, np.abs(slack), -slack).max(initial=0.0) / max(np.abs(x).max(), 1.0)
    dual = np.abs(curved + problem.q + problem.A.T @ y).max()
    return max(primal, dual, np.abs(y * slack).sum() / max(abs(x @ (curved / 2 + problem.q)), 1.0))
