"""One similarity between shapes: K_max on their Reeb graphs, averaged over the scalar functions."""

import copy
import heapq
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import Any, Self

import networkx as nx
import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from kreinopt.errors import InputError
from kreinopt.kernels import Arrays, BagOfPaths, Meta, export_part, naming, restore_part
from kreinopt.shapes._collection import as_list, collection_graphs
from kreinopt.shapes._functions import FUNCTIONS
from kreinopt.shapes._reeb import ALGORITHM_VERSION, SLICES, check_slices, function_names

# A part's size, its own form, and its place along the surface. None depends on where the other parts are
# in space, so the same list serves articulated and rigid objects.
NODE_ATTRS = (
    *("area", "perimeter", "level"),
    *("thickness", "width", "extent", "roundness", "flatness"),
    *("mean_geodesic", "eccentricity", "near_area", "middle_area", "far_area"),
)
# K_max counts every path alike, so the dust and tiny handles of a scan would outvote its body.
LEAST_AREA, MAX_NODES = 0.00513, 200  # the area is a share of the largest node's


class ShapeKernel(TransformerMixin, BaseEstimator):
    """A similarity between 3D shapes, from 0 to 1, with 1 for a shape and itself.

    For each function, the shapes' Reeb graphs are compared by `BagOfPaths` (K_max); the result is the mean
    over the functions. Attributes are scaled by their spread over the training shapes. No label is used.
    The matrix need not be positive semi-definite. ``fit_transform`` gives train x train, and ``transform``
    test x train.

    A shape is a mesh, the path of a mesh file, or its dict of graphs from `reeb_graphs` or
    `collection_graphs`. Pass graphs where the kernel is fitted more than once, as in a grid search.

    Parameters
    ----------
    functions
        Names from `FUNCTIONS`, or any keys of the dicts of graphs.
    slices
        The number of slabs of each graph.
    max_length
        The most edges in a path.
    node_attrs
        The node attributes to compare.
    node_sigma
        The width of the node kernel, in multiples of the training nodes' spread.
    cache
        A folder in which to keep the graphs of files.
    n_jobs
        The number of joblib workers.
    """

    def __init__(
        self,
        *,
        functions: Sequence[str] = FUNCTIONS,
        slices: int = SLICES,
        max_length: int = 1,
        node_attrs: Sequence[str] = NODE_ATTRS,
        node_sigma: float = 0.5,
        cache: str | os.PathLike[str] | None = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.functions = functions
        self.slices = slices
        self.max_length = max_length
        self.node_attrs = node_attrs
        self.node_sigma = node_sigma
        self.cache = cache
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Collect the paths of the training shapes. No kernel value is computed."""
        kernels, graphs = self._unfitted(X)
        return self._keep(dict(zip(kernels, _each(kernels, "fit", graphs), strict=True)), self.slices)

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """The symmetric (n, n) kernel of the training shapes."""
        kernels, graphs = self._unfitted(X)
        matrix = reduce(np.add, _each(kernels, "fit_transform", graphs)) / len(kernels)
        self._keep(kernels, self.slices)
        return matrix

    def transform(self, X: Any) -> np.ndarray:
        """The (n_test, n) kernel between new shapes and the training shapes."""
        check_is_fitted(self)
        graphs = self._graphs(X, tuple(self.kernels_), self.slices_)
        return reduce(np.add, _each(self.kernels_, "transform", graphs)) / len(self.kernels_)

    def self_similarity(self, X: Any) -> np.ndarray:
        """k(s, s) for each shape, which is 1."""
        return np.ones(len(as_list(X)))

    def restrict(self, indices: Any) -> Self:
        """A fitted copy whose `transform` gives only these training columns, in this order."""
        check_is_fitted(self)
        kernels = {name: kernel.restrict(indices) for name, kernel in self.kernels_.items()}
        return copy.copy(self)._keep(kernels, self.slices_)

    def _keep(self, kernels: dict[str, BagOfPaths], slices: int) -> Self:
        self.kernels_, self.slices_ = kernels, int(slices)
        self.n_samples_fit_ = next(iter(kernels.values())).n_samples_fit_
        return self

    def _unfitted(self, X: Any) -> tuple[dict[str, BagOfPaths], dict[str, list[nx.Graph]]]:
        """A kernel for each function, and the graphs to fit it on."""
        kernel = BagOfPaths(
            max_length=self.max_length,
            node_attrs=self.node_attrs,
            node_sigma=self.node_sigma,
            scale="columns",
            n_jobs=self.n_jobs,
        )
        kernel._check_params()  # before the meshes, which are slow
        graphs = self._graphs(X, function_names(self.functions), check_slices(self.slices))
        return {name: copy.copy(kernel) for name in graphs}, graphs

    def _graphs(self, X: Any, functions: tuple[str, ...], slices: int) -> dict[str, list[nx.Graph]]:
        shapes = as_list(X)
        if not shapes:
            raise InputError("the list of shapes is empty")
        if not all(isinstance(shape, Mapping) for shape in shapes):
            shapes = collection_graphs(
                shapes, functions=functions, slices=slices, cache=self.cache, n_jobs=self.n_jobs
            )
        return {
            name: [_main_parts(_graph_of(shape, row, name, slices)) for row, shape in enumerate(shapes)]
            for name in functions
        }

    def _export(self) -> tuple[Meta, Arrays]:
        """The fitted state. The cache folder belongs to one machine, so it is left out."""
        check_is_fitted(self)
        arrays: Arrays = {}
        kernels = [
            [name, export_part(kernel, f"function{k}", arrays)]
            for k, (name, kernel) in enumerate(self.kernels_.items())
        ]
        return {"algorithm": ALGORITHM_VERSION, "slices": self.slices_, "kernels": kernels}, arrays

    @classmethod
    def _restore(cls, meta: Meta, arrays: Arrays) -> Self:
        try:
            version, slices = meta["algorithm"], check_slices(meta["slices"])
            kernels = {
                name: restore_part(part, f"function{k}", arrays)
                for k, (name, part) in enumerate(meta["kernels"])
            }
            if len({kernel.bags_.n_graphs for kernel in kernels.values()}) != 1:
                raise ValueError("its functions do not cover the same shapes")
            first = next(iter(kernels.values()))
            shared = {name: getattr(first, name) for name in ("max_length", "node_attrs", "node_sigma")}
            kernel = cls(functions=function_names(kernels), slices=slices, n_jobs=first.n_jobs, **shared)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise InputError(f"the stored ShapeKernel is damaged: {cause}") from error
        if version != ALGORITHM_VERSION:
            raise InputError(
                f"the stored ShapeKernel holds Reeb graphs of version {version}, and this kreinopt makes "
                f"version {ALGORITHM_VERSION}; fit the model again"
            )
        return kernel._keep(kernels, slices)


def _each(kernels: dict[str, BagOfPaths], method: str, graphs: dict[str, list[nx.Graph]]) -> Iterator[Any]:
    for name, kernel in kernels.items():
        with naming(f"function {name}"):
            result = getattr(kernel, method)(graphs[name])
        yield result


def _graph_of(shape: Mapping[str, Any], row: int, function: str, slices: int) -> nx.Graph:
    graph = shape.get(function)
    if not isinstance(graph, nx.Graph):
        raise InputError(f"shape {row} has no graph for the function {function!r}; it has {list(shape)}")
    if graph.graph.get("slices", slices) != slices:
        raise InputError(
            f"the graphs of shape {row} have {graph.graph['slices']} slices, but the kernel has {slices}"
        )
    return graph


def _main_parts(graph: nx.Graph) -> nx.Graph:
    """The graph without its negligible nodes."""
    area = dict(graph.nodes(data="area", default=1.0))
    largest = heapq.nlargest(MAX_NODES, area, key=area.__getitem__)
    kept = [node for node in largest if area[node] >= LEAST_AREA * area[largest[0]]]
    if len(kept) == len(graph):
        return graph
    main = graph.subgraph(kept).copy()
    # A node of no area stands for one of several contours between two parts, which stay neighbours.
    for node in graph:
        if area[node] == 0 and len(ends := [end for end in graph[node] if end in main]) == 2:
            main.add_edge(*ends)
    return main
