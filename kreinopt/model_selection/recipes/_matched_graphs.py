"""Graphs, compared by matching their nodes, and the default that fuses this with their paths."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import compress
from typing import Any, ClassVar

import numpy as np

from kreinopt import kernels
from kreinopt.errors import about
from kreinopt.io import Dataset
from kreinopt.model_selection.recipes._base import Candidate, Recipe, listed, only
from kreinopt.model_selection.recipes._graphs import MaxPaths

_MEASURES = ("wwl", "edit", "paths")
_MIXTURES = ((1, 1, 1), (1, 0, 1), (1, 1, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1))
# Matching all pairs takes time with the square of the sum of n^1.1 over the graphs: here, a minute or two a fold.
_MOST_WORK, _MOST_NODES = 50_000, 1_000


def _kernel(dataset: Dataset, measure: Any, **params: Any) -> Any:
    """Degrees are for the paths alone, which supply them themselves."""
    names: dict[str, Any] = {
        key: [name for name in value if name != "log_degree"] or None
        for key, value in asdict(dataset.attributes).items()
    }
    return kernels.GraphKernel(measure, **names, **params)


@dataclass(frozen=True, kw_only=True)
class FusedGraphs(MaxPaths):
    """K_max alone where nothing is tuned, where the user gives its settings, or where matching would be slow."""

    transformers = ("GraphKernel",)

    stack: bool = False

    def default_method(self, dataset: Dataset, regress: bool) -> str:
        return "askf" if self.stack and not regress else super().default_method(dataset, regress)

    def plain(self, dataset: Dataset) -> Candidate:
        return Candidate({}, self.first_step(dataset)) if self.stack else super().plain(dataset)

    def first_step(self, dataset: Dataset) -> Any:
        sizes = np.array([len(graph) for graph in dataset.data])
        is_slow = sizes.max() > _MOST_NODES or (sizes**1.1).sum() > _MOST_WORK
        is_given = any(map(listed, (self.max_length, self.node_sigma, self.edge_sigma))) or not self.degrees
        if not self.stack and (
            is_slow or is_given or 2 not in self._affordable_lengths(dataset, dataset.data)
        ):
            return None
        length, sigma = only("max_length", self.max_length, 2), only("node_sigma", self.node_sigma, 0.5)
        return _kernel(dataset, _MEASURES, max_length=length, path_sigma=sigma, stack=True)

    def candidates(self, dataset: Dataset, X: Any) -> list[Candidate]:
        if not dataset.is_pairwise:
            return super().candidates(dataset, X)
        paths = super().plain(dataset).params
        if self.stack:
            return [Candidate({"measure": ", ".join(_MEASURES), **paths}, None)]
        return [
            Candidate({"measure": "+".join(compress(_MEASURES, shares)), **paths}, kernels.StackMean(shares))
            for shares in _MIXTURES
        ]

    def matrices(self, candidates: list[Candidate], X: Any) -> Iterator[np.ndarray]:
        return (Recipe if isinstance(X, np.ndarray) else MaxPaths).matrices(self, candidates, X)


@dataclass(frozen=True, kw_only=True)
class _Matched(Recipe):
    measure: ClassVar[str]

    width: Any = ()

    def check(self, dataset: Dataset, *, symmetric: bool) -> None:
        with about(sample=dataset.names):
            self.candidates(dataset, dataset.data)[0].transformer.fit(dataset.data[:1]).transform(
                dataset.data
            )

    def plain(self, dataset: Dataset) -> Candidate:
        only("width", self.width, 1.0)
        return self.candidates(dataset, dataset.data)[0]

    def candidates(self, dataset: Dataset, X: Any) -> list[Candidate]:
        grid = [{**self._settings(), "width": width} for width in listed(self.width) or (1.0, 4.0, 0.25)]
        return [Candidate(params, _kernel(dataset, self.measure, **params)) for params in grid]

    def matrices(self, candidates: list[Candidate], X: Any) -> Iterator[np.ndarray]:
        """Another width is a power of the same matrix."""
        widest = max(candidates, key=lambda candidate: candidate.params["width"]).transformer
        K = np.asarray(widest.fit_transform(X))
        return (K ** (widest.width / kernel.width) for _, kernel in candidates)

    def _settings(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("cache", "width")}


@dataclass(frozen=True, kw_only=True)
class WassersteinGraphs(_Matched):
    title, measure = "Wasserstein Weisfeiler–Lehman", "wwl"

    iterations: int = 2


@dataclass(frozen=True, kw_only=True)
class EditedGraphs(_Matched):
    title, measure = "bipartite edit distance", "edit"

    node_cost: float = 1.0
    edge_cost: float = 1.0
