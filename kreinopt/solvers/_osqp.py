import contextlib
import io

import numpy as np
from scipy import sparse

from kreinopt.solvers._backend import Answer, Backend, Point, Settings, Status
from kreinopt.solvers._conic import ConicProblem

_STATUSES = {
    "solved": Status.OPTIMAL,
    "solved inaccurate": Status.ITERATION_LIMIT,
    "maximum iterations reached": Status.ITERATION_LIMIT,
    "run time limit reached": Status.TIME_LIMIT,
    "primal infeasible": Status.INFEASIBLE,
    "dual infeasible": Status.UNBOUNDED,
}


class OSQP(Backend):
    name = "osqp"
    _package = "osqp"
    _margin = 1.0

    def solve(self, problem: ConicProblem, settings: Settings, start: Point | None) -> Answer:
        import osqp

        options = {
            "eps_abs": settings.tol,
            "eps_rel": settings.tol,
            "eps_prim_inf": 1e-8,
            "eps_dual_inf": 1e-8,
            "max_iter": settings.max_iter or 200_000,
            "polishing": True,
            "verbose": False,
            **({} if settings.time_limit is None else {"time_limit": settings.time_limit}),
            **settings.options,
        }
        lower = np.where(np.arange(len(problem.b)) < problem.cones.zero, problem.b, -np.inf)
        solver = osqp.OSQP()
        # OSQP prints some messages even when it is quiet.
        with contextlib.nullcontext() if options["verbose"] else contextlib.redirect_stdout(io.StringIO()):
            solver.setup(
                sparse.triu(problem.P, format="csc"), problem.q, problem.A, lower, problem.b, **options
            )
            if start is not None:
                solver.warm_start(*start)
            result = solver.solve(raise_error=False)
        if result.info.status == "interrupted":
            raise KeyboardInterrupt
        return Answer(
            status=_STATUSES.get(result.info.status, Status.FAILED),
            x=result.x,
            y=result.y,
            iterations=result.info.iter,
            backend_status=result.info.status,
            options=options,
        )
