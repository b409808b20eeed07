import threading
from typing import Any

import numpy as np
from scipy import sparse

from kreinopt.solvers.backends._interrupt import interruptibly
from kreinopt.solvers.contract import Answer, Backend, ConicProblem, Outline, Point, Settings, Status

_STATUSES = {1: Status.OPTIMAL, -2: Status.INFEASIBLE, -1: Status.UNBOUNDED}
_GUESSES_AT_A_LIMIT = (2, -3, -6, -7)
_INTERRUPTED = -5


class SCS(Backend):
    name = "scs"
    cones = frozenset({"soc", "psd", "exp", "power"})
    _package = "scs"
    _margin = 0.1

    def cost(self, outline: Outline) -> float:
        projections = sum(2e-6 * order**3 for order in outline.cones.psd)
        return 3e-2 + 5e-6 * outline.entries + 1e-9 * outline.flops + projections

    def solve(self, problem: ConicProblem, settings: Settings, start: Point | None) -> Answer:
        import scs

        options = {
            "eps_abs": settings.tol,
            "eps_rel": settings.tol,
            "max_iters": settings.max_iter or 200_000,
            "verbose": False,
            **({} if settings.time_limit is None else {"time_limit_secs": float(settings.time_limit)}),
            **settings.options,
        }
        cones, A, b = problem.cones, problem.A, problem.b
        if not len(b):  # SCS insists on a row
            A, b = sparse.csc_matrix((1, len(problem.q))), np.zeros(1)
        data = {"P": sparse.triu(problem.P, format="csc"), "c": problem.q, "A": A, "b": b}
        sizes = {"z": cones.zero + len(b) - len(problem.b), "l": cones.nonneg, "ep": cones.exp}
        lists = {"q": list(cones.soc), "s": list(cones.psd), "p": list(cones.power)}
        warm = {"x": start[0], "y": start[1], "s": b - A @ start[0]} if start and len(problem.b) else {}

        def run(stop: threading.Event) -> Any:
            solver = scs.SCS(data, sizes | lists, **options)
            return None if stop.is_set() else solver.solve(warm_start=bool(warm), **warm)

        result = interruptibly(run)
        info = result["info"]
        if info["status_val"] == _INTERRUPTED:
            raise KeyboardInterrupt
        status = _STATUSES.get(info["status_val"], Status.FAILED)
        if info["status_val"] in _GUESSES_AT_A_LIMIT:
            status = Status.ITERATION_LIMIT if info["iter"] >= options["max_iters"] else Status.TIME_LIMIT
        # Unless it is told, SCS picks its linear solver by itself, and the choice changes its speed.
        picked = "mkl" if "mkl" in info["lin_sys_solver"] else "qdldl"
        return Answer(
            status=status,
            x=result["x"],
            y=result["y"][: len(problem.b)],
            iterations=info["iter"],
            backend_status=info["status"],
            options={"linear_solver": picked, **options},
        )
