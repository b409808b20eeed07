from scipy import sparse

from kreinopt.solvers.contract import Answer, Backend, ConicProblem, Outline, Point, Settings, Status

_STATUSES = {1: Status.OPTIMAL, -2: Status.INFEASIBLE, -1: Status.UNBOUNDED}
_GUESSES_AT_A_LIMIT = (2, -6, -7)
_INTERRUPTED = -5


class SCS(Backend):
    name = "scs"
    cones = frozenset({"soc", "psd", "exp", "power"})
    _package = "scs"
    _margin = 0.1

    def cost(self, outline: Outline) -> float:
        return 3e-2 + 5e-6 * outline.entries + 1e-9 * outline.flops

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
        cones = problem.cones
        solver = scs.SCS(
            {"P": sparse.triu(problem.P, format="csc"), "c": problem.q, "A": problem.A, "b": problem.b},
            {
                "z": cones.zero,
                "l": cones.nonneg,
                "q": list(cones.soc),
                "s": list(cones.psd),
                "ep": cones.exp,
                "p": list(cones.power),
            },
            **options,
        )
        warm = {} if start is None else {"x": start[0], "y": start[1], "s": problem.b - problem.A @ start[0]}
        result = solver.solve(warm_start=bool(warm), **warm)
        info = result["info"]
        if info["status_val"] == _INTERRUPTED:
            raise KeyboardInterrupt
        status = _STATUSES.get(info["status_val"], Status.FAILED)
        if info["status_val"] in _GUESSES_AT_A_LIMIT:
            status = Status.TIME_LIMIT if "time_limit" in info["status"] else Status.ITERATION_LIMIT
        return Answer(
            status=status,
            x=result["x"],
            y=result["y"],
            iterations=info["iter"],
            backend_status=info["status"],
            # SCS picks its linear solver by itself, and the choice changes its speed.
            options={**options, "linear_solver": info.get("lin_sys_solver", "")},
        )
