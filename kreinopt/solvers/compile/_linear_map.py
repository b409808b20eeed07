"""A matrix that is sparse except for a few dense blocks, which stay where their owner keeps them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from kreinopt.gram import LowRank

_SAMPLED_ROWS = 64


@dataclass(frozen=True, eq=False)
class DenseBlock:
    """left @ core @ right, where `left` and `right` are sparse and mostly select and scale."""

    left: sparse.csr_array
    core: Any
    right: sparse.csr_array

    def rows_of_core(self) -> tuple[sparse.csr_array, np.ndarray]:
        """S and as few dense rows R as will do, with S @ R = left @ core."""
        needed, used = np.unique(self.left.indices), np.flatnonzero(np.diff(self.left.indptr))
        if len(needed) <= len(used):
            return self.left[:, needed], self.core[needed]
        # A row such as cᵀKx mixes all rows of the core, which must not be copied or formed for it.
        pick = sparse.eye_array(self.left.shape[0], format="csr")[:, used]
        return pick, (self.core.T @ self.left[used].toarray().T).T

    def typical_entry(self) -> float:
        """The largest entry among some rows of the core. It steers scaling only."""
        n = self.core.shape[0]
        return float(np.abs(self.core[np.arange(0, n, max(1, n // _SAMPLED_ROWS))]).max())


@dataclass(frozen=True, eq=False)
class LinearMap:
    plain: sparse.csr_array
    blocks: tuple[DenseBlock, ...] = ()

    @property
    def shape(self) -> tuple[int, int]:
        return self.plain.shape

    def __matmul__(self, x: np.ndarray) -> np.ndarray:
        result = self.plain @ x
        for block in self.blocks:
            result += block.left @ (block.core @ (block.right @ x))
        return result

    def adjoint(self, y: np.ndarray) -> np.ndarray:
        result = self.plain.T @ y
        for block in self.blocks:
            result += block.right.T @ (block.core.T @ (block.left.T @ y))
        return result

    def transposed(self) -> "LinearMap":
        blocks = (DenseBlock(b.right.T.tocsr(), b.core.T, b.left.T.tocsr()) for b in self.blocks)
        return LinearMap(self.plain.T.tocsr(), tuple(blocks))

    def rows(self, which: np.ndarray | slice) -> "LinearMap":
        blocks = (DenseBlock(b.left[which], b.core, b.right) for b in self.blocks)
        return LinearMap(self.plain[which], tuple(b for b in blocks if b.left.nnz))

    def scaled(self, rows: np.ndarray | None, columns: np.ndarray | None) -> "LinearMap":
        blocks = (
            DenseBlock(scale(b.left, rows, None), b.core, scale(b.right, None, columns)) for b in self.blocks
        )
        return LinearMap(scale(self.plain, rows, columns), tuple(blocks))

    def dense_rows(self) -> np.ndarray:
        """Which rows a dense block reaches."""
        reached = np.zeros(self.shape[0], bool)
        for block in self.blocks:
            reached |= np.diff(block.left.indptr) > 0
        return reached

    def used_columns(self) -> np.ndarray:
        return np.unique(np.concatenate([self.plain.indices, *(b.right.indices for b in self.blocks)]))

    def to_sparse(self) -> sparse.csr_array:
        result = self.plain
        for block in self.blocks:
            left, rows = block.rows_of_core()
            result = result + left @ sparse.csr_array(rows) @ block.right
        return sparse.csr_array(result)

    def to_dense(self, columns: np.ndarray | slice = slice(None)) -> np.ndarray:
        result = self.plain[:, columns].toarray()
        for block in self.blocks:
            left, rows = block.rows_of_core()
            result += (left @ rows) @ block.right[:, columns]
        return result

    def thin_factors(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """L and R with L Rᵀ equal to these columns, if the map is just one block of low rank."""
        if self.plain.nnz or len(self.blocks) != 1 or not isinstance(self.blocks[0].core, LowRank):
            return None
        block = self.blocks[0]
        vectors = block.core.vectors
        return block.left @ vectors * block.core.values, block.right[:, columns].T @ vectors

    def selection(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Columns and factors, if each row scales one variable of its own."""
        columns = self.plain.indices
        if self.blocks or np.any(np.diff(self.plain.indptr) != 1) or np.bincount(columns).max() > 1:
            return None
        return columns, self.plain.data


def scale(matrix: sparse.csr_array, rows: np.ndarray | None, columns: np.ndarray | None) -> sparse.csr_array:
    data = matrix.data
    if rows is not None:
        data = data * np.repeat(rows, np.diff(matrix.indptr))
    if columns is not None:
        data = data * columns[matrix.indices]
    return sparse.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)
