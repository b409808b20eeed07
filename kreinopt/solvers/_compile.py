"""From a statement to its `Form`, and from a solution of the form back to the statement's variables."""

import warnings
from dataclasses import replace
from typing import Any

import cvxpy as cp
import cvxpy.settings as keys
import numpy as np
from cvxpy.constraints import SOC, ExpCone, NonNeg, PowCone3D, SvecPSD, Zero
from cvxpy.reductions.solvers.conic_solvers.conic_solver import ConicSolver
from cvxpy.reductions.solvers.conic_solvers.scs_conif import SCS
from scipy import sparse

from kreinopt.errors import FormulationError, InfeasibleError
from kreinopt.program import Program
from kreinopt.solvers._cones import Cones
from kreinopt.solvers._form import Bounds, Form, MatrixTerm, PowerTerm
from kreinopt.solvers._lifting import Skeleton
from kreinopt.solvers._linear_map import DenseBlock, LinearMap


class _Reader(ConicSolver):
    """The end of cvxpy's chain of reductions. It hands over the data and solves nothing."""

    SUPPORTED_CONSTRAINTS: Any = (Zero, NonNeg, SOC, SvecPSD, ExpCone, PowCone3D)
    EXP_CONE_ORDER: Any = SCS.EXP_CONE_ORDER
    PSD_TRIANGLE_KIND: Any = SCS.PSD_TRIANGLE_KIND
    PSD_SQRT2_SCALING: Any = True
    # cvxpy's propagation of bounds turns 0·inf into 0, and then a wrong answer into "optimal".
    BOUNDED_VARIABLES = False

    def name(self) -> str:
        return "KREINOPT"

    def supports_quad_obj(self) -> bool:
        return True

    def import_solver(self) -> None:
        pass

    def cite(self, data: Any) -> str:
        return ""

    def solve_via_data(self, *args: Any, **kwargs: Any) -> None:
        raise NotImplementedError


class Compiled:
    """One compilation of a checked program. `form` can be read again after a `cp.Parameter` has changed."""

    def __init__(self, program: Program, *, to_cones: bool) -> None:
        self._program = program
        self._skeleton = Skeleton(program, to_cones=to_cones)
        self._reader = _Reader()  # cvxpy keys its cache on the instance
        self.kinds = {part.kind for part in self._skeleton.lifted}

    def form(self) -> Form:
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "You are solving a parameterized problem that is not DPP")
                data, self._chain, self._inverse = self._skeleton.problem.get_problem_data(self._reader)
        except (cp.SolverError, cp.DCPError, cp.error.ParameterError, ValueError) as error:
            raise FormulationError(f"cvxpy cannot compile the statement: {error}") from error
        stuffed, dims = data[keys.PARAM_PROB], data[ConicSolver.DIMS]
        A, b, q = sparse.csr_array(data[keys.A]), data[keys.B], data[keys.C]
        A.eliminate_zeros()
        if not (np.isfinite(A.data).all() and np.isfinite(q).all()) or np.isnan(b).any():
            raise FormulationError("The statement holds NaN or infinity among its coefficients.")
        groups = np.repeat(np.arange(len(stuffed.constraints)), [c.size for c in stuffed.constraints])
        self._constraint_ids = [c.id for c in stuffed.constraints]
        self._shape, self._n_zero = A.shape, dims.zero

        lifted = self._skeleton.lifted
        rows_of = {
            part: np.flatnonzero(groups == self._constraint_ids.index(part.probe.id)) for part in lifted
        }
        columns_of = {
            part: stuffed.var_id_to_col[part.placeholder.id] + np.arange(part.placeholder.size)
            for part in lifted
        }
        rows = _others(len(b), list(rows_of.values()))
        self._columns = columns = _others(len(q), list(columns_of.values()))

        # A product's placeholder stands for core @ (E x + e). Put that back wherever it occurs.
        plain = A[:, columns] if lifted else A
        blocks, constant = [], float(self._inverse[-1][keys.OFFSET])
        b, linear = b.copy(), q[columns]
        for part in lifted:
            if part.kind == "product":
                E, e = plain[rows_of[part]], -b[rows_of[part]]
                left, cost = A[:, columns_of[part]], q[columns_of[part]]
                blocks.append(DenseBlock(left, part.matrix, E))
                if cost.any():
                    linear += E.T @ (part.matrix.T @ cost)
                if e.any():
                    b -= left @ (part.matrix @ e)
                    constant += float(cost @ (part.matrix @ e))
        whole = LinearMap(plain, tuple(blocks))

        n_zero = dims.zero - (len(b) - len(rows))
        cones = Cones(n_zero, dims.nonneg, tuple(dims.soc), tuple(dims.psd), dims.exp, tuple(dims.p3d))
        self._rows, self._bounds = rows, Bounds.among(whole.rows(rows), b[rows], cones)
        self._general = general = self._binding_rows(whole, b, cones, groups)
        n_linear = int(np.sum(general < dims.zero + dims.nonneg))
        n_equal = int(np.sum(general < dims.zero))
        P = sparse.csr_array(data.get(keys.P, (len(q), len(q))))[columns][:, columns]
        P.eliminate_zeros()
        starts = np.array(sorted(stuffed.var_id_to_col.values()))
        form = Form(
            P=P,
            q=linear,
            constant=constant,
            quadratics=(),
            norms=(),
            quartics=(),
            lower=self._bounds.lower,
            upper=self._bounds.upper,
            A=whole.rows(general),
            b=b[general],
            cones=replace(cones, zero=n_equal, nonneg=n_linear - n_equal),
            column_starts=np.searchsorted(columns, starts[np.isin(starts, columns)]),
            row_groups=groups[general],
        )
        for part in lifted:
            weight = q[columns_of[part]]
            if part.kind != "product" and weight.any():
                form = _with_term(
                    form, part.kind, weight, part.matrix, whole.rows(rows_of[part]), -b[rows_of[part]]
                )
        return form

    def _binding_rows(self, whole: LinearMap, b: np.ndarray, cones: Cones, groups: np.ndarray) -> np.ndarray:
        """The general rows less those that hold for any x. Rows and bounds that no x meets are refused."""
        bounds = self._bounds
        crossed = bounds.lower > bounds.upper + 1e-12 * np.abs(bounds.upper)
        if crossed.any():
            j = crossed.argmax()
            culprits = self._rows[[bounds._lower_row[j], bounds._upper_row[j]]]
            raise InfeasibleError(
                f"The statement is infeasible: {self._names(groups[culprits])} ask for a value of at least "
                f"{bounds.lower[j]:.6g} and at most {bounds.upper[j]:.6g}."
            )
        np.minimum(bounds.lower, bounds.upper, out=bounds.lower)
        general = self._rows[bounds.general]
        is_equality, is_linear = bounds.general < cones.zero, bounds.general < cones.zero + cones.nonneg
        empty = ((np.diff(whole.plain.indptr) == 0) & ~whole.dense_rows())[general]
        idle = is_linear & (empty | np.isinf(b[general]))
        broken = idle & np.where(is_equality, np.abs(b[general]) > 1e-12, b[general] < -1e-12)
        if broken.any():
            raise InfeasibleError(
                f"The statement is infeasible: {self._names(groups[general[broken]])} never holds."
            )
        return general[~idle]

    def _names(self, groups: np.ndarray) -> str:
        by_id = {constraint.id: repr(name) for name, constraint in self._skeleton.constraints.items()}
        names = dict.fromkeys(by_id.get(self._constraint_ids[group], "an implied bound") for group in groups)
        return " and ".join(names)

    def assign(self, x: np.ndarray, y: np.ndarray, reduced_cost: np.ndarray) -> None:
        """Give the statement's variables their values and its constraints their multipliers."""
        duals, primal = np.zeros(self._shape[0]), np.zeros(self._shape[1])
        duals[self._rows] = self._bounds.multipliers(reduced_cost)
        duals[self._general], primal[self._columns] = y, x
        raw = {
            "status": keys.OPTIMAL,
            "value": 0.0,
            "primal": primal,
            "eq_dual": duals[: self._n_zero],
            "ineq_dual": duals[self._n_zero :],
        }
        self._skeleton.problem.unpack(self._chain.invert(raw, self._inverse))
        for name, constraint in self._program.constraints.items():
            solved = self._skeleton.constraints[name]
            for target, source in zip(constraint.dual_variables, solved.dual_variables, strict=True):
                target.save_value(source.value)


def _others(size: int, taken: list[np.ndarray]) -> np.ndarray:
    free = np.ones(size, bool)
    for indices in taken:
        free[indices] = False
    return np.flatnonzero(free)


def _with_term(
    form: Form, kind: str, weight: np.ndarray, matrix: Any, argument: LinearMap, offset: np.ndarray
) -> Form:
    if kind == "squares":
        return form.plus_squares(weight, argument, offset)
    if kind == "quartics":
        return replace(form, quartics=(*form.quartics, PowerTerm(weight, argument, offset)))
    term = MatrixTerm(float(weight[0]), matrix, argument, offset)
    if kind == "norm":
        return replace(form, norms=(*form.norms, term))
    return replace(form, quadratics=(*form.quadratics, term))
