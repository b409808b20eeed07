"""The kernels that may turn a dataset's graphs or meshes into a matrix."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from sklearn.base import clone

from kreinopt.errors import InputError
from kreinopt.io import Dataset, GraphAttributes

Progress = Callable[[str, int, int], object]

_SHAPE_SIGMAS = (0.5, 0.35, 0.8)
_GRAPH_SIGMAS = (0.5, 1.0, 0.25)
_LENGTHS = (2, 1, 3, 4)
DEGREE = "log_degree"
# Time grows with the square of the bags, so a length is tried only while they stay this small.
_MEAN_PATHS, _MOST_PATHS = 400, 10_000


@dataclass(frozen=True, kw_only=True)
class KernelSettings:
    """What the user says about the way from the input to similarities. Empty lists leave the defaults."""

    dissimilarity: bool = False
    squared: bool = False
    symmetrize: bool = False
    kind: Literal["max", "matching"] = "max"
    max_lengths: Sequence[int] = ()
    node_sigmas: Sequence[float] = ()
    edge_sigmas: Sequence[float] = ()
    degrees: bool = True
    functions: Sequence[str] = ()


def with_degrees(dataset: Dataset) -> Dataset:
    """Graphs whose nodes bear their degree. A path of labels alone cannot tell a chain from a branching."""
    graphs = [graph.copy() for graph in dataset.data]
    for graph in graphs:
        for node, degree in graph.degree:
            graph.nodes[node][DEGREE] = math.log1p(degree)
    return replace(dataset, data=graphs, attributes=replace(dataset.attributes, node_attrs=(DEGREE,)))


def needs_degrees(dataset: Dataset, settings: KernelSettings) -> bool:
    return dataset.kind == "graphs" and settings.degrees and not dataset.attributes.node_attrs


def with_reeb_graphs(
    dataset: Dataset, functions: Sequence[str], cache: Path | None, progress: Progress, **settings: Any
) -> Dataset:
    """The meshes as their graphs, each of which depends on its own mesh alone."""
    from kreinopt.shapes import FUNCTIONS, collection_graphs

    graphs = collection_graphs(
        dataset.data,
        functions=functions or FUNCTIONS,
        cache=cache,
        progress=lambda done, total: progress("Reeb graphs", done, total),
        **settings,
    )
    return replace(dataset, data=graphs)


def plain_kernel(dataset: Dataset, settings: KernelSettings) -> Any:
    """The kernel with the first of each list of settings, and the defaults for the rest."""
    lists = {
        "max_length": settings.max_lengths,
        "node_sigma": settings.node_sigmas,
        "edge_sigma": settings.edge_sigmas,
    }
    given: dict[str, Any] = {name: values[0] for name, values in lists.items() if values}
    if dataset.kind == "meshes":
        from kreinopt.shapes import FUNCTIONS, ShapeKernel

        return ShapeKernel(functions=tuple(settings.functions or FUNCTIONS), **given)
    from kreinopt.kernels import BagOfPaths

    names: dict[str, Any] = {key: list(value) or None for key, value in asdict(dataset.attributes).items()}
    widths = {"node_sigma": _GRAPH_SIGMAS[0], "edge_sigma": _GRAPH_SIGMAS[0]}
    return BagOfPaths(settings.kind, normalize=True, scale="columns", **names, **{**widths, **given})


def candidates(
    dataset: Dataset, samples: list[Any], settings: KernelSettings
) -> Iterator[tuple[dict[str, Any], Any]]:
    """The parameters worth trying on these training samples, each with its kernel. The usual come first."""
    kernel = plain_kernel(dataset, settings)
    if dataset.kind == "meshes":
        lengths = settings.max_lengths or [kernel.max_length]
        widths = [{"node_sigma": sigma} for sigma in settings.node_sigmas or _SHAPE_SIGMAS]
    else:
        lengths = settings.max_lengths or _affordable_lengths(kernel, samples)
        widths = _widths(dataset.attributes, settings)
    for length, width in itertools.product(lengths, widths):
        params = {"max_length": length, **width}
        yield params, clone(kernel).set_params(**params)


def matrices_of(
    options: list[tuple[dict[str, Any], Any]], samples: list[Any], advance: Callable[[], object]
) -> Iterator[np.ndarray]:
    """Each candidate's matrix of the samples. Between graphs, one pass gives all widths and lengths."""
    from kreinopt.kernels import BagOfPaths, path_kernel_grid

    names, first = list(options[0][0]), options[0][1]
    if not isinstance(first, BagOfPaths):
        yield from (kernel.fit_transform(samples) for _, kernel in options)
        return
    axes: dict[str, Any] = {f"{name}s": sorted({params[name] for params, _ in options}) for name in names}
    grid = path_kernel_grid(first, samples, progress=lambda done, total: advance(), **axes)
    found = {tuple(entry.params[name] for name in names): entry.train for entry in grid}
    yield from (found[tuple(params.values())] for params, _ in options)


def _widths(attributes: GraphAttributes, settings: KernelSettings) -> list[dict[str, float]]:
    """Only continuous attributes have a width. Unless the user lists them, nodes and edges share one."""
    given = {"node_sigma": settings.node_sigmas} if attributes.node_attrs else {}
    given |= {"edge_sigma": settings.edge_sigmas} if attributes.edge_attrs else {}
    if given and not any(given.values()):
        return [dict.fromkeys(given, sigma) for sigma in _GRAPH_SIGMAS]
    axes = [values or _GRAPH_SIGMAS for values in given.values()]
    return [dict(zip(given, values, strict=True)) for values in itertools.product(*axes)]


def _affordable_lengths(kernel: Any, graphs: list[Any]) -> list[int]:
    # With widths to search as well, longer paths cost more than they have been seen to gain.
    limit = 2 if kernel.node_attrs or kernel.edge_attrs else max(_LENGTHS)
    longest = 1
    for length in range(2, limit + 1):
        try:
            counts = (
                clone(kernel)
                .set_params(max_length=length, max_paths=_MOST_PATHS)
                .fit(graphs)
                .bags_.path_counts
            )
        except InputError:  # the attributes were checked before, so a bag is too large
            break
        if not counts[length:].any() or counts.sum() > _MEAN_PATHS * len(graphs):
            break
        longest = length
    return [length for length in _LENGTHS if length <= longest]
