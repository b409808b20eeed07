import threading
from typing import Any

import numpy as np
from scipy import sparse

from kreinopt.solvers.backends._interrupt import interruptibly
from kreinopt.solvers.contract import Answer, Backend, ConicProblem, Outline, Point, Settings, Status

# That a problem is "almost" infeasible or unbounded is a guess, and counts as a failure.
_STATUSES = {
    "Solved": Status.OPTIMAL,
    "AlmostSolved": Status.INACCURATE,
    "InsufficientProgress": Status.INACCURATE,
    "MaxIterations": Status.ITERATION_LIMIT,
    "MaxTime": Status.TIME_LIMIT,
    "PrimalInfeasible": Status.INFEASIBLE,
    "DualInfeasible": Status.UNBOUNDED,
}


class Clarabel(Backend):
    name = "clarabel"
    cones = frozenset({"soc", "psd", "exp", "power"})
    _package = "clarabel"
    _margin = 1e-4

    def cost(self, outline: Outline) -> float:
        # A semidefinite cone is a dense block with a row for each of its entries.
        blocks = sum(
            5e-7 * size**2 + 3e-10 * size**3 for size in (k * (k + 1) / 2 for k in outline.cones.psd)
        )
        return 1e-2 + 3e-6 * outline.entries + 1e-9 * outline.flops + blocks

    def solve(self, problem: ConicProblem, settings: Settings, start: Point | None) -> Answer:
        import clarabel

        options = {
            **dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), settings.tol),
            "max_iter": settings.max_iter or 200,
            "verbose": False,
            **({} if settings.time_limit is None else {"time_limit": settings.time_limit}),
            **settings.options,
        }
        own = clarabel.DefaultSettings()
        for key, value in options.items():
            setattr(own, key, value)
        cones = problem.cones
        kinds = [
            clarabel.ZeroConeT(cones.zero),
            clarabel.NonnegativeConeT(cones.nonneg),
            *map(clarabel.SecondOrderConeT, cones.soc),
            *map(clarabel.PSDTriangleConeT, cones.psd),
            *(clarabel.ExponentialConeT() for _ in range(cones.exp)),
            *map(clarabel.PowerConeT, cones.power),
        ]
        # Clarabel reads the upper triangle of a semidefinite cone by columns, where we have it by rows.
        order, first = np.arange(len(problem.b)), cones.zero + cones.nonneg + sum(cones.soc)
        for size in cones.psd:
            rows, columns = np.triu_indices(size)
            order[first : first + len(rows)] = first + np.lexsort((rows, columns))
            first += len(rows)
        A = problem.A[order].sorted_indices() if cones.psd else problem.A
        P = sparse.triu(problem.P, format="csc")

        def run(stop: threading.Event) -> Any:
            solver = clarabel.DefaultSolver(P, problem.q, A, problem.b[order], kinds, own)
            solver.set_termination_callback(lambda info: stop.is_set())
            return solver.solve()

        result = interruptibly(run)
        return Answer(
            status=_STATUSES.get(str(result.status), Status.FAILED),
            x=np.array(result.x),
            y=np.array(result.z)[np.argsort(order)],
            iterations=result.iterations,
            backend_status=str(result.status),
            options=options,
        )
