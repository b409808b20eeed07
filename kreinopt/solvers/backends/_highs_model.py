"""One HiGHS model, which keeps its basis while rows are added."""

import threading
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from kreinopt.solvers.backends._interrupt import interruptibly
from kreinopt.solvers.contract import Answer, Settings, Status

_STATUSES = {
    "kOptimal": Status.OPTIMAL,
    "kIterationLimit": Status.ITERATION_LIMIT,
    "kTimeLimit": Status.TIME_LIMIT,
    "kInfeasible": Status.INFEASIBLE,
    "kUnbounded": Status.UNBOUNDED,
    "kUnboundedOrInfeasible": Status.UNBOUNDED,  # the caller checks feasibility itself
    "kUnknown": Status.INACCURATE,
    "kObjectiveBound": Status.INACCURATE,
    "kObjectiveTarget": Status.INACCURATE,
}
_TIGHTEST = 1e-10
_TOLERANCES = ("primal_feasibility", "dual_feasibility", "ipm_optimality", "pdlp_optimality")
_METHODS = ("simplex", "ipm", "pdlp", "qp")


class HighsModel:
    """`options` are set before any data, since some say which entries count as zero or as infinite."""

    def __init__(
        self, cost: np.ndarray, lower: np.ndarray, upper: np.ndarray, options: Mapping[str, Any]
    ) -> None:
        import highspy

        self._api, self._highs, self._options = highspy, highspy.Highs(), options
        self._set({"output_flag": False, **options})
        self._check(self._highs.addVars(len(cost), lower, upper), "the bounds")
        self._check(
            self._highs.changeColsCost(len(cost), np.arange(len(cost), dtype=np.int32), cost), "the costs"
        )

    def add_rows(self, A: sparse.csr_array, b: np.ndarray, is_equality: np.ndarray) -> None:
        starts, columns = A.indptr[:-1].astype(np.int32), A.indices.astype(np.int32)
        lower = np.where(is_equality, b, -np.inf)
        self._check(self._highs.addRows(len(b), lower, b, A.nnz, starts, columns, A.data), "the rows")

    def delete_rows(self, positions: np.ndarray) -> None:
        self._highs.deleteRows(len(positions), positions.astype(np.int32))

    def set_hessian(self, P: sparse.spmatrix) -> None:
        lower, layout = sparse.tril(P, format="csc"), int(self._api.HessianFormat.kTriangular)
        starts, rows = lower.indptr.astype(np.int32), lower.indices.astype(np.int32)
        self._check(
            self._highs.passHessian(P.shape[0], lower.nnz, layout, starts, rows, lower.data), "the Hessian"
        )

    def run(self, settings: Settings) -> Answer:
        highs = self._highs
        options: dict[str, Any] = {f"{kind}_tolerance": max(settings.tol, _TIGHTEST) for kind in _TOLERANCES}
        # The active-set method can cycle for ever.
        options["qp_iteration_limit"] = 1000 + 50 * highs.getNumCol()
        if settings.max_iter is not None:
            options |= {f"{method}_iteration_limit": settings.max_iter for method in _METHODS}
        if settings.time_limit is not None:  # HiGHS counts from its first run
            options["time_limit"] = highs.getRunTime() + settings.time_limit
        self._set(options := options | dict(self._options))
        interruptibly(self._run)
        status, info, solution = highs.getModelStatus(), highs.getInfo(), highs.getSolution()
        if status.name == "kMemoryLimit":
            raise MemoryError("HiGHS ran out of memory.")
        # The active-set method disowns an optimum that misses its absolute tolerance by rounding alone.
        is_disowned = status.name == "kSolveError" and highs.getHessianNumNz() > 0 and any(solution.col_value)
        return Answer(
            status=Status.INACCURATE if is_disowned else _STATUSES.get(status.name, Status.FAILED),
            x=np.array(solution.col_value) if solution.value_valid or is_disowned else None,
            y=-np.array(solution.row_dual)
            if solution.dual_valid or is_disowned
            else np.zeros(highs.getNumRow()),
            iterations=sum(
                max(getattr(info, f"{name}_iteration_count"), 0) for name in (*_METHODS, "crossover")
            ),
            backend_status=highs.modelStatusToString(status),
            options=options,
        )

    def _run(self, stop: threading.Event) -> None:
        """HiGHS keeps a pool of threads for each thread that calls it, so here the option `threads` starts afresh."""

        def look(kind: Any, message: str, outputs: Any, inputs: Any, data: Any) -> None:
            inputs.user_interrupt = stop.is_set()

        self._highs.setCallback(look, None)
        for name, kind in self._api.cb.HighsCallbackType.__members__.items():
            if name.endswith("Interrupt"):
                self._highs.startCallback(kind)
        self._highs.run()
        self._api.Highs.resetGlobalScheduler(False)

    def _set(self, options: Mapping[str, Any]) -> None:
        for key, value in options.items():
            self._check(self._highs.setOptionValue(key, value), f"the option {key}={value!r}")

    def _check(self, status: Any, what: str) -> None:
        if status == self._api.HighsStatus.kError:
            raise ValueError(f"HiGHS does not take {what}")
