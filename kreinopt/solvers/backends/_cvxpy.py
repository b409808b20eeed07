"""Any solver that cvxpy knows, as a backend."""

import warnings
from collections.abc import Mapping
from importlib.metadata import packages_distributions, version

import cvxpy as cp
import numpy as np

from kreinopt.errors import InputError
from kreinopt.solvers.contract import Answer, Backend, ConicProblem, Outline, Point, Settings, Status

_STATUSES = {
    cp.OPTIMAL: Status.OPTIMAL,
    cp.OPTIMAL_INACCURATE: Status.INACCURATE,
    cp.USER_LIMIT: Status.ITERATION_LIMIT,
    cp.INFEASIBLE: Status.INFEASIBLE,
    cp.UNBOUNDED: Status.UNBOUNDED,
}


class CvxpyBackend(Backend):
    """Runs linear and quadratic programs on one of `cvxpy.installed_solvers()`.

    Parameters
    ----------
    solver : cvxpy's name for it, such as "MOSEK" or "SCIPY".
    name : what to register it as; the same by default.
    option_names : the solver's own names for "tol", "max_iter" and "time_limit".
    """

    def __init__(
        self, solver: str, *, name: str | None = None, option_names: Mapping[str, str] | None = None
    ) -> None:
        if solver.upper() not in (installed := cp.installed_solvers()):
            raise InputError(f"cvxpy has no solver {solver!r} installed. It has: {', '.join(installed)}.")
        self.name, self._solver = name or solver.lower(), solver.upper()
        self._option_names = dict(option_names or {})

    @property
    def version(self) -> str:
        """That of cvxpy, and of the package that is named like the solver if there is one."""
        module = {"HIGHS": "highspy", "GUROBI": "gurobipy"}.get(self._solver, self._solver.lower())
        return ", ".join(
            f"{name} {version(name)}" for name in ("cvxpy", *packages_distributions().get(module, ()))
        )

    def decline(self, outline: Outline, settings: Settings) -> str | None:
        for limit in ("max_iter", "time_limit"):
            if getattr(settings, limit) is not None and limit not in self._option_names:
                return f"its option_names do not say what it calls {limit}"
        return None

    def solve(self, problem: ConicProblem, settings: Settings, start: Point | None) -> Answer:
        common = {own: getattr(settings, ours) for ours, own in self._option_names.items()}
        options = {key: value for key, value in common.items() if value is not None} | dict(settings.options)
        x, k = cp.Variable(len(problem.q)), problem.cones.zero
        objective = problem.q @ x
        if problem.P.nnz:  # the compiler has proved P positive semi-definite
            objective += cp.quad_form(x, problem.P, assume_PSD=True) / 2
        rows = [problem.A[:k] @ x == problem.b[:k], problem.A[k:] @ x <= problem.b[k:]]
        rows = [row for row in rows if row.size]
        statement = cp.Problem(cp.Minimize(objective), rows)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Solution may be inaccurate")
            statement.solve(solver=self._solver, warm_start=False, **options)
        solved = x.value is not None and all(row.dual_value is not None for row in rows)
        return Answer(
            status=_STATUSES.get(statement.status, Status.FAILED),
            x=None if x.value is None else np.asarray(x.value),
            y=np.concatenate([np.zeros(0), *(row.dual_value for row in rows)]) if solved else None,
            iterations=statement.solver_stats.num_iters or 0,
            backend_status=statement.status,
            options=options,
        )
