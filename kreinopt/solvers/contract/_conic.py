"""Spells a form out as plain sparse arrays for an outside solver."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from kreinopt.gram import Semidefinite
from kreinopt.solvers.compile import Cones, Form
from kreinopt.solvers.contract._certificate import Tangent
from kreinopt.validation import require_memory

# Sparse storage, its copies on the way in, and a factorisation.
_BYTES_PER_ENTRY = 100


@dataclass(frozen=True, eq=False)
class ConicProblem:
    """min ½ xᵀPx + qᵀx subject to Ax + s = b, with s in `cones`. P holds both triangles."""

    P: sparse.csc_matrix
    q: np.ndarray
    A: sparse.csc_matrix
    b: np.ndarray
    cones: Cones


@dataclass(frozen=True, eq=False)
class Spelling:
    """The problem, and where the form's own columns (the first ones) and rows are in it."""

    problem: ConicProblem
    n_columns: int
    rows: np.ndarray
    # If the quadratic part ½‖Fx‖² became a cone: F, and the rows that hold Fx.
    converted: tuple[sparse.csr_array, slice] | None

    def tangent(self, y: np.ndarray) -> Tangent:
        return (
            Tangent() if self.converted is None else Tangent(None, self.converted[0], -y[self.converted[1]])
        )

    def restrict(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return x[: self.n_columns], y[self.rows]

    def extend(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        long_x, long_y = np.zeros(len(self.problem.q)), np.zeros(len(self.problem.b))
        long_x[: self.n_columns], long_y[self.rows] = x, y
        return long_x, long_y


def spelled_out(form: Form, *, quadratic: bool) -> Spelling:
    """A thin matrix goes as a factor and a full one as it is, or all as one cone if P is not taken."""
    n, cones = len(form.q), form.cones
    entries = sum(int(np.prod(block.core.shape)) for block in form.A.blocks) + sum(
        term.matrix.size * (len(term.matrix.factored[1]) if term.matrix.is_thin else term.matrix.size)
        for term in form.quadratics
    )
    require_memory(
        _BYTES_PER_ENTRY * entries,
        "A general solver",
        'Use solver="auto", or n_landmarks with a computed kernel.',
    )
    P, q, factors = form.P, form.q, [sparse.csr_array((0, n))]
    for term in form.quadratics:
        E = term.argument.to_sparse()
        q = q + 2 * term.weight * term.argument.adjoint(term.matrix @ term.offset)
        if quadratic and not term.matrix.is_thin:
            P = P + E.T @ sparse.csr_array(2 * term.weight * term.matrix.dense) @ E
        else:
            factors.append(sparse.csr_array(np.sqrt(2 * term.weight) * term.matrix.factor().T) @ E)
    if not quadratic and P.nnz:
        factors.append(_root(P))
        P = sparse.csr_array((n, n))
    F = sparse.vstack(factors, format="csr")
    r = F.shape[0]

    identity, A = sparse.eye_array(n, format="csr"), form.A.to_sparse()
    fixed = form.lower == form.upper
    low, high = np.isfinite(form.lower) & ~fixed, np.isfinite(form.upper) & ~fixed
    n_new = r if quadratic else min(r, 1)

    def widened(block: sparse.csr_array) -> sparse.csr_array:
        return sparse.hstack([block, sparse.csr_array((block.shape[0], n_new))], format="csr")

    # Rows that we add come first among the equalities and among the inequalities.
    equal = [(widened(identity[fixed]), form.lower[fixed])]
    bounds = [(widened(-identity[low]), -form.lower[low]), (widened(identity[high]), form.upper[high])]
    n_linear, epigraph = cones.zero + cones.nonneg, []
    if r and quadratic:  # z = Fx, at the cost ½‖z‖²
        equal.append((sparse.hstack([F, -sparse.eye_array(r)], format="csr"), np.zeros(r)))
        P, q = sparse.block_diag([P, sparse.eye_array(r)]), np.append(q, np.zeros(r))
    elif r:  # ‖Fx‖² ≤ 4ct as ‖(t − c, Fx)‖ ≤ t + c, where c keeps t and c of a likely common size
        c = 1.0 if cones.exp else np.sqrt(n) / 2  # with exponential cones, ECOS starts at ones
        ends = sparse.csr_array(([-1.0, -1.0], ([0, 1], [n, n])), shape=(2, n + 1))
        epigraph = [(ends, np.array([c, -c])), (widened(-F), np.zeros(r))]
        P, q = sparse.csr_array((n + 1, n + 1)), np.append(q, 2 * c)
    A = widened(A)
    parts = [
        *equal,
        (A[: cones.zero], form.b[: cones.zero]),
        *bounds,
        (A[cones.zero : n_linear], form.b[cones.zero : n_linear]),
        *epigraph,
        (A[n_linear:], form.b[n_linear:]),
    ]
    n_equal, n_bounds, n_epigraph = (sum(len(b) for _, b in added) for added in (equal, bounds, epigraph))
    rows = np.arange(len(form.b)) + n_equal
    rows[cones.zero :] += n_bounds
    rows[n_linear:] += n_epigraph
    problem = ConicProblem(
        _compressed(P),
        q,
        _compressed(sparse.vstack([block for block, _ in parts], format="csr")),
        np.concatenate([b for _, b in parts]),
        replace(
            cones,
            zero=cones.zero + n_equal,
            nonneg=cones.nonneg + n_bounds,
            soc=(n_epigraph, *cones.soc) if epigraph else cones.soc,
        ),
    )
    end = n_linear + n_equal + n_bounds + n_epigraph
    return Spelling(problem, n, rows, (F, slice(end - r, end)) if epigraph else None)


def _root(P: sparse.csr_array) -> sparse.csr_array:
    """F with FᵀF = P."""
    diagonal = P.diagonal()
    used = np.flatnonzero(diagonal)
    pick = sparse.eye_array(len(diagonal), format="csr")[used]
    if P.nnz == len(used):
        return sparse.diags_array(np.sqrt(diagonal[used])) @ pick
    return sparse.csr_array(Semidefinite.of_checked(P[used][:, used].toarray()).factor().T) @ pick


def _compressed(matrix: sparse.sparray) -> sparse.csc_matrix:
    """The layout that all the solvers' wrappers take with no warning: sorted, with 32-bit indices."""
    columns = sparse.csc_matrix(matrix)
    columns.sort_indices()
    columns.indices, columns.indptr = columns.indices.astype(np.int32), columns.indptr.astype(np.int32)
    return columns
