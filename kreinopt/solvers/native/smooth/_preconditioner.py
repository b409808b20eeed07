"""An approximate inverse of P + BᵀWB: exact on the columns with the most curvature, and diagonal on the rest.

A kernel's spectrum falls fast, so a few hundred columns hold what makes the system ill conditioned.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve

from kreinopt.solvers.compile import DenseBlock, LinearMap
from kreinopt.solvers.native.structure import add_congruence, add_sparse, cholesky, dot, panels_of

# With more rows than this for each column, a sample of them tells as much.
_ROWS_A_COLUMN = 16
_SURVEYED_ROWS = 256
_FIRST_COLUMNS, _MOST_COLUMNS = 512, 4096
# It is rebuilt once a solve takes twice the products that it did when new, and more than the first of these.
# Past the second, it is widened too.
_STALE, _NARROW = 4, 40


class Preconditioner:
    """`groups` numbers the rows, alike for those that W ties together. `products` is what the last solve took."""

    def __init__(self, B: LinearMap, groups: np.ndarray) -> None:
        self._B, self._groups, self._width = B, groups, _FIRST_COLUMNS
        self.products = self._when_new = 0
        self._random = np.random.default_rng(0)
        # Of each block: the mean square of a column, and how much of the block each row takes.
        self._blocks = [
            (block.right.power(2).T @ np.mean(_surveyed(block) ** 2, axis=0), block.left.power(2).sum(axis=1))
            for block in B.blocks
        ]

    def inverse(self, P: sparse.csr_array, W: sparse.csr_array) -> Callable[[np.ndarray], np.ndarray]:
        self._when_new = self._when_new or self.products
        if not self.products or self.products > min(max(_STALE, 2 * self._when_new), _NARROW):
            self._width = min(self._width * (2 if self.products > _NARROW else 1), _MOST_COLUMNS)
            self._rebuild(P, W)
            self._when_new = 0
        return self._solve

    def _rebuild(self, P: sparse.csr_array, W: sparse.csr_array) -> None:
        B, penalty = self._B, P.diagonal()
        plain = B.plain.multiply(W @ B.plain).sum(axis=0)
        dense = sum(lengths * dot(reach, W.diagonal()) for lengths, reach in self._blocks)
        self.is_curved = penalty + plain + dense > 0
        self._diagonal = np.where(self.is_curved, penalty + plain + dense, 1.0)
        share = (plain + dense) / self._diagonal
        self._columns = columns = np.sort(
            np.argsort(-share, kind="stable")[: min(self._width, np.count_nonzero(share))]
        )

        rows, boost = self._sample(W.diagonal(), _ROWS_A_COLUMN * len(columns))
        chosen = B.rows(rows).columns(columns)
        total = np.zeros((len(columns),) * 2, order="F")
        add_sparse(total, P[columns][:, columns])
        add_congruence(
            total, chosen.plain, panels_of(chosen.blocks), sparse.csr_array(W[rows][:, rows] * boost)
        )
        # A direction with no curvature, such as a shift of all the intercepts, must not be magnified.
        total[np.diag_indices_from(total)] += 1e-8 * self._diagonal[columns] * (penalty[columns] == 0)
        self._root = cholesky(total, np.empty_like(total))

    def _solve(self, right: np.ndarray) -> np.ndarray:
        result = right / self._diagonal
        result[self._columns] = cho_solve((self._root, True), right[self._columns], check_finite=False)
        return result

    def _sample(self, weights: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows of about so many groups, drawn by their weight, and the factors that make up for the rest."""
        masses = np.maximum(np.bincount(self._groups, weights), 0)
        chances = np.ones(len(masses))
        if len(masses) > count and masses.any():
            chances = np.minimum(1, count * masses / masses.sum())
        rows = np.flatnonzero((self._random.random(len(chances)) < chances)[self._groups])
        return rows, 1 / chances[self._groups[rows]]


def _surveyed(block: DenseBlock) -> np.ndarray:
    n = block.core.shape[0]
    return block.core[np.arange(0, n, max(1, n // _SURVEYED_ROWS))]
