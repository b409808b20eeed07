"""Splits a regularised statement into terms that each depend on one number, such as one sample's margin."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kreinopt.solvers.compile import Form
from kreinopt.solvers.native._few_rows import MOST_ROWS
from kreinopt.solvers.native.conjugate._pieces import Losses, Pieces, pieces_of
from kreinopt.solvers.native.structure import Regularised, once_a_form, regularised, rows_in_use

# A term's pieces are found among all the subsets of its rows.
_MOST_ROWS_A_TERM = 10
_MOST_MIXTURES = 256


@dataclass(frozen=True, eq=False)
class Family:
    """Terms of one shape: their numbers, their rows and private variables in the statement, and their pieces."""

    terms: np.ndarray
    rows: np.ndarray
    variables: np.ndarray
    pieces: Pieces


@dataclass(frozen=True, eq=False)
class Terms:
    """Term j is φ_j(u_j), where u_j is what the penalised and shared variables add to the row `leads[j]`."""

    problem: Regularised
    is_shared: np.ndarray
    leads: np.ndarray
    families: list[Family]
    # Whether u_j holds more than a single score, as a mean over a group does.
    is_mixture: np.ndarray


@once_a_form
def terms_of(form: Form) -> Terms | str:
    """The terms, or why there are none."""
    problem = regularised(form)
    if isinstance(problem, str):
        return problem
    is_shared, left = problem.is_shared.copy(), problem.A.blocks[0].left
    # Several kernels' functions may add up to the scores.
    if any(block.left.shape != left.shape or (block.left != left).nnz for block in problem.A.blocks[1:]):
        return "it takes one vector of scores"
    while True:
        if is_shared.sum() > MOST_ROWS:
            return "it takes terms that each depend on one score, and only a few others"
        is_private = ~(is_shared | problem.is_penalised)
        outer = sparse.hstack([left, problem.A.plain[:, np.flatnonzero(~is_private)]], format="csr")
        of_row, of_variable = problem.groups(is_private)
        leads, multiples, is_scalar = _directions(outer, of_row)
        if is_scalar[of_variable].all():
            break
        # With their variables counted as shared, the rows of a few such groups are each a term.
        is_shared[np.flatnonzero(is_private)[~is_scalar[of_variable]]] = True

    is_direct = problem.A.plain[leads][:, np.flatnonzero(problem.is_penalised)].count_nonzero(axis=1) > 0
    is_mixture = is_direct | (np.diff(left.indptr)[leads] > 1)
    if is_mixture.sum() > _MOST_MIXTURES:
        return "it takes terms that each depend on one score, and only a few others"
    families = _families(problem, np.flatnonzero(is_private), of_row, of_variable, multiples)
    if families is None:
        return "a term is infinite everywhere"
    return Terms(problem, is_shared, leads, families, is_mixture)


def _directions(outer: sparse.csr_array, of_row: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A leading row of each group, each row as a multiple of its lead, and whether that is all there is to it."""
    leads = np.unique(of_row, return_index=True)[1]
    used = rows_in_use(outer)
    leads[of_row[used[::-1]]] = used[::-1]
    followed = outer[leads[of_row]]
    lengths = followed.power(2).sum(axis=1)
    multiples = outer.multiply(followed).sum(axis=1) / np.where(lengths > 0, lengths, 1.0)
    miss = abs(outer - sparse.diags_array(multiples) @ followed).sum(axis=1)
    is_skew = miss > 1e-12 * abs(outer).sum(axis=1)
    return leads, multiples, (np.bincount(of_row, is_skew) == 0) & (np.bincount(of_row) <= _MOST_ROWS_A_TERM)


def _families(
    problem: Regularised,
    private: np.ndarray,
    of_row: np.ndarray,
    of_variable: np.ndarray,
    multiples: np.ndarray,
) -> list[Family] | None:
    count = of_row.max() + 1
    shapes = [
        np.bincount(labels, minlength=count) for labels in (of_row, of_variable, of_row[: problem.n_equal])
    ]
    by_row, by_variable = np.argsort(of_row, kind="stable"), private[np.argsort(of_variable, kind="stable")]
    keys = np.ravel_multi_index(shapes, [sizes.max() + 1 for sizes in shapes])
    families = []
    for key in np.unique(keys):
        terms = np.flatnonzero(keys == key)
        rows, variables = (
            order[(np.cumsum(sizes) - sizes)[terms, None] + np.arange(sizes[terms[0]])]
            for order, sizes in ((by_row, shapes[0]), (by_variable, shapes[1]))
        )
        matrices = np.zeros((*rows.shape, 1 + variables.shape[1]))
        matrices[:, :, 0] = multiples[rows]
        entries = problem.A.plain[rows.ravel()][:, variables.ravel()].tocoo()
        if entries.nnz:
            matrices.reshape(rows.size, -1)[entries.row, 1 + entries.col % variables.shape[1]] = entries.data
        curvature, cost = (
            np.pad(part[variables], [(0, 0), (1, 0)]) for part in (problem.curvature, problem.q)
        )
        pieces = pieces_of(Losses(curvature, cost, matrices, problem.b[rows], int(shapes[2][terms[0]])))
        if pieces is None:
            return None
        families.append(Family(terms, rows, variables, pieces))
    return families
