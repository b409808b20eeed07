import numpy as np

from kreinopt.solvers.backends._interrupt import interruptibly
from kreinopt.solvers.contract import Answer, Backend, ConicProblem, Outline, Point, Settings, Status

# By exit flag. After numerical trouble (−2, −3) ECOS still returns its best point.
# That a problem is close to infeasible or unbounded (11, 12) is a guess, and counts as a failure.
_STATUSES = {
    0: Status.OPTIMAL,
    10: Status.INACCURATE,
    -2: Status.INACCURATE,
    -3: Status.INACCURATE,
    -1: Status.ITERATION_LIMIT,
    1: Status.INFEASIBLE,
    2: Status.UNBOUNDED,
}
_INTERRUPTED = -4


class ECOS(Backend):
    name = "ecos"
    cones = frozenset({"soc", "exp"})
    quadratic = False
    _package = "ecos"
    _margin = 1e-4

    def decline(self, outline: Outline, settings: Settings) -> str | None:
        if settings.time_limit is not None:
            return "it has no time limit; leave time_limit unset and use max_iter"
        return None

    def solve(self, problem: ConicProblem, settings: Settings, start: Point | None) -> Answer:
        import ecos

        cones = problem.cones
        options = {
            **dict.fromkeys(("abstol", "reltol", "feastol"), float(settings.tol)),
            "max_iters": settings.max_iter or 200,
            "verbose": False,
            **settings.options,
        }
        # ECOS has the last two rows of each exponential cone the other way round.
        order = np.arange(len(problem.b))
        triples = order[len(order) - 3 * cones.exp :].reshape(-1, 3)
        triples[:] = triples[:, [0, 2, 1]]
        rest = order[cones.zero :]
        equalities = {"A": problem.A[: cones.zero], "b": problem.b[: cones.zero]} if cones.zero else {}
        dims = {"l": cones.nonneg, "q": list(cones.soc), "e": cones.exp}
        G = problem.A[rest].sorted_indices()
        result = interruptibly(
            lambda stop: ecos.solve(problem.q, G, problem.b[rest], dims, **equalities, **options)
        )
        info = result["info"]
        if info["exitFlag"] == _INTERRUPTED:
            raise KeyboardInterrupt
        # At its limit ECOS says 10 instead of −1 if it is close.
        at_limit = info["exitFlag"] >= 10 and info["iter"] >= options["max_iters"]
        return Answer(
            status=Status.ITERATION_LIMIT if at_limit else _STATUSES.get(info["exitFlag"], Status.FAILED),
            x=result["x"],
            y=np.concatenate([result["y"], result["z"]])[order],
            iterations=info["iter"],
            backend_status=info["infostring"],
            options=options,
        )
