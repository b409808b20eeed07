"""The kernel of a `StudyData`, as a recipe. The samples that it meets are row numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kreinopt.io import Dataset
from kreinopt.model_selection.recipes import Candidate, Recipe
from kreinopt.studies.data import Cutter, StudyData


@dataclass(frozen=True, kw_only=True)
class OwnKernel(Recipe):
    data: StudyData

    def check(self, dataset: Dataset, *, symmetric: bool) -> None:
        Cutter(self.data, symmetric=symmetric)

    def plain(self, dataset: Dataset) -> Candidate:
        return Candidate({}, _Rows(Cutter(self.data, symmetric=False)))


@dataclass(eq=False)
class _Rows:
    cutter: Cutter

    def fit_transform(self, rows: Any) -> np.ndarray:
        matrix, self.transform = self.cutter.fit(np.asarray(rows))
        return matrix
