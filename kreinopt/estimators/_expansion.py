"""A fitted machine, apart from its kind: scores are `K_test @ coef.T + intercept`."""

from dataclasses import dataclass

import numpy as np

from kreinopt.estimators._similarity import Similarity


@dataclass(frozen=True, eq=False)
class Expansion:
    """
    Attributes
    ----------
    similarity : the fitted kernel. Its columns are the training rows `columns`.
    coef, intercept : a row and a number for each score. A row runs along all the training rows.
    """

    similarity: Similarity
    columns: np.ndarray
    coef: np.ndarray
    intercept: np.ndarray

    @property
    def support(self) -> np.ndarray:
        return np.flatnonzero(np.atleast_3d(self.coef).any(axis=(0, 2)))

    def scores(self, block: np.ndarray) -> np.ndarray:
        """Of a checked block against `columns`: a column for each row of `coef`, or a vector for one."""
        block, coef = np.atleast_3d(block), np.atleast_3d(self.coef[:, self.columns])
        scores = sum(block[:, :, m] @ coef[:, :, m].T for m in range(block.shape[2])) + self.intercept
        return scores[:, 0] if len(coef) == 1 else scores
