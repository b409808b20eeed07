"""Similarities or distances that the user has computed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kreinopt.errors import InputError, about, at, either, option
from kreinopt.io import Dataset
from kreinopt.kernels import DoubleCenterer, KernelNormalizer, diagonal_of, matrices, symmetrized
from kreinopt.model_selection.recipes._base import Candidate, Recipe
from kreinopt.support import warn
from kreinopt.validation import require_symmetric


@dataclass(frozen=True, kw_only=True)
class Matrices(Recipe):
    transformers = ("Precomputed", "DoubleCenterer", "KernelNormalizer")

    dissimilarity: bool = False
    squared: bool = False
    symmetrize: bool = False

    def check(self, dataset: Dataset, *, symmetric: bool) -> None:
        centerer = self.plain(dataset).transformer
        for view, matrix in zip(dataset.views, matrices(dataset.data), strict=True):
            with about(view, row=dataset.names, column=dataset.names):
                if (
                    (symmetric or centerer)
                    and not self.symmetrize
                    and (cause := asymmetry(matrix, dataset.names))
                ):
                    raise InputError(
                        "the matrix is not symmetric: "
                        + cause
                        + ". "
                        + option("symmetrize")
                        + " averages it with "
                        "its transpose, and "
                        + either("the method", "--method")
                        + " lp takes similarities as they are."
                    )
                if centerer:
                    centerer.fit(matrix)

    def plain(self, dataset: Dataset) -> Candidate:
        centerer = DoubleCenterer(square=not self.squared, symmetrize=self.symmetrize)
        return Candidate({}, centerer if self.dissimilarity or self.squared else None)

    def fitted(self, candidate: Candidate, X: Any) -> tuple[list[Any], np.ndarray]:
        if candidate.transformer:
            steps, K = super().fitted(candidate, X)
        else:
            steps, K = [], symmetrized(X) if self.symmetrize else X
        if K.ndim == 2:
            return steps, K
        if (diagonal_of(K).mean(axis=0) > 0).all():
            scaler = KernelNormalizer(scale="mean_diagonal")
            return [*steps, scaler], scaler.fit_transform(K)
        warn("A matrix has no positive mean diagonal to divide it by, so all keep their own scales.")
        return steps, K


def asymmetry(matrix: np.ndarray, names: Sequence[str] | None) -> str | None:
    """The pair of entries that differ most, if they differ by more than rounding."""
    try:
        require_symmetric(matrix)
    except InputError:
        i, j = map(int, np.unravel_index(np.abs(matrix - matrix.T).argmax(), matrix.shape))
        there, back = (
            "row " + at("row", a) + ", column " + at("column", b) + f" holds {matrix[a, b]:.10g}"
            for a, b in ((i, j), (j, i))
        )
        return (there + ", and " + back).named(row=names, column=names)
    return None
