"""One HiGHS model, which keeps its basis while rows are added."""

from typing import Any

import numpy as np
from scipy import sparse

from kreinopt.solvers.contract import Answer, Settings, Status

_STATUSES = {
    "kOptimal": Status.OPTIMAL,
    "kIterationLimit": Status.ITERATION_LIMIT,
    "kTimeLimit": Status.TIME_LIMIT,
    "kInfeasible": Status.INFEASIBLE,
    "kUnbounded": Status.UNBOUNDED,
    "kUnboundedOrInfeasible": Status.UNBOUNDED,  # the caller checks feasibility itself
    "kUnknown": Status.INACCURATE,
}
_TIGHTEST = 1e-10


class HighsModel:
    def __init__(self, cost: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> None:
        import highspy

        self._api, self._highs = highspy, highspy.Highs()
        self._highs.setOptionValue("output_flag", False)
        self._highs.addVars(len(cost), lower, upper)
        self._highs.changeColsCost(len(cost), np.arange(len(cost), dtype=np.int32), cost)

    def add_rows(self, A: sparse.csr_array, b: np.ndarray, is_equality: np.ndarray) -> None:
        starts, columns = A.indptr[:-1].astype(np.int32), A.indices.astype(np.int32)
        self._highs.addRows(len(b), np.where(is_equality, b, -np.inf), b, A.nnz, starts, columns, A.data)

    def delete_rows(self, positions: np.ndarray) -> None:
        self._highs.deleteRows(len(positions), positions.astype(np.int32))

    def set_hessian(self, P: sparse.spmatrix) -> None:
        lower = sparse.tril(P, format="csc")
        self._highs.passHessian(
            P.shape[0],
            lower.nnz,
            int(self._api.HessianFormat.kTriangular),
            lower.indptr.astype(np.int32),
            lower.indices.astype(np.int32),
            lower.data,
        )

    def run(self, settings: Settings) -> Answer:
        highs = self._highs
        options: dict[str, Any] = {
            "primal_feasibility_tolerance": max(settings.tol, _TIGHTEST),
            "dual_feasibility_tolerance": max(settings.tol, _TIGHTEST),
            # The active-set method can cycle for ever, and its default regularisation moves the optimum.
            "qp_iteration_limit": settings.max_iter or 1000 + 50 * highs.getNumCol(),
            "qp_regularization_value": max(settings.tol, _TIGHTEST) / 100,
        }
        if settings.max_iter is not None:
            options |= dict.fromkeys(("simplex_iteration_limit", "ipm_iteration_limit"), settings.max_iter)
        if settings.time_limit is not None:  # HiGHS counts from its first run
            options["time_limit"] = highs.getRunTime() + settings.time_limit
        options |= settings.options
        for key, value in options.items():
            if highs.setOptionValue(key, value) == self._api.HighsStatus.kError:
                raise ValueError(f"HiGHS does not take the option {key}={value!r}")
        highs.run()
        status, info, solution = highs.getModelStatus(), highs.getInfo(), highs.getSolution()
        counts = (info.simplex_iteration_count, info.ipm_iteration_count, info.qp_iteration_count)
        return Answer(
            status=_STATUSES.get(status.name, Status.FAILED),
            x=np.array(solution.col_value) if solution.value_valid else None,
            y=-np.array(solution.row_dual) if solution.dual_valid else np.zeros(highs.getNumRow()),
            iterations=sum(max(count, 0) for count in counts),
            backend_status=highs.modelStatusToString(status),
            options=options,
        )
