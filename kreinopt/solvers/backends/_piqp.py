import numpy as np

from kreinopt.solvers.contract import Answer, Backend, ConicProblem, Outline, Point, Settings, Status

_STATUSES = {
    "PIQP_SOLVED": Status.OPTIMAL,
    "PIQP_MAX_ITER_REACHED": Status.ITERATION_LIMIT,
    "PIQP_PRIMAL_INFEASIBLE": Status.INFEASIBLE,
    "PIQP_DUAL_INFEASIBLE": Status.UNBOUNDED,
}


class PIQP(Backend):
    """A proximal interior point method, through its dense interface."""

    name = "piqp"
    bounds = dense = True
    _package = "piqp"
    _margin = 1e-3

    def decline(self, outline: Outline, settings: Settings) -> str | None:
        return (
            None
            if settings.time_limit is None
            else "it has no time limit; leave time_limit unset and use max_iter"
        )

    def solve(self, problem: ConicProblem, settings: Settings, start: Point | None) -> Answer:
        import piqp

        options = {
            **dict.fromkeys(
                ("eps_abs", "eps_rel", "eps_duality_gap_abs", "eps_duality_gap_rel"), settings.tol
            ),
            "max_iter": settings.max_iter or 250,
            "verbose": False,
            **settings.options,
        }
        solver, k = piqp.DenseSolver(), problem.cones.zero
        for key, value in options.items():
            setattr(solver.settings, key, value)
        # P is symmetric, so its transpose is P in the order by columns that PIQP takes, with no copy.
        rows = {"A": problem.A[:k], "b": problem.b[:k], "G": problem.A[k:], "h_u": problem.b[k:]}
        given = {key: np.asfortranarray(part) for key, part in rows.items() if len(part)}
        solver.setup(np.asfortranarray(problem.P.T), problem.q, x_l=problem.lower, x_u=problem.upper, **given)
        status, result = solver.solve().name, solver.result
        return Answer(
            status=_STATUSES.get(status, Status.FAILED),
            x=np.array(result.x),
            y=np.concatenate([result.y, result.z_u]),
            iterations=result.info.iter,
            backend_status=status,
            options=options,
        )
