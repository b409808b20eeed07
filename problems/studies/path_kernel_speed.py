"""Speed of the path kernels: K_max against NumPy, and the 196-kernel grid against one kernel."""

import itertools
import os
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
from sklearn.base import clone

from kreinopt.io import read_graphs
from kreinopt.kernels import BagOfPaths, path_kernel_grid
from problems.studies._timing import data_folder, race, run_script

WIDTHS = [2.0**power for power in range(-3, 4)]
LENGTHS = [1, 2, 3, 4]


def reeb_like_graphs(count: int, n_nodes: int = 20, extra_edges: int = 5) -> list[nx.Graph]:
    """Random trees with some more edges, six numbers on each node and two on each edge."""
    rng = np.random.default_rng(0)
    graphs = []
    for seed in range(count):
        graph = nx.random_labeled_tree(n_nodes, seed=seed)
        graph.add_edges_from(rng.choice(sorted(nx.non_edges(graph)), extra_edges, replace=False).tolist())
        nx.set_node_attributes(graph, {node: rng.random(6) for node in graph}, "x")
        nx.set_edge_attributes(graph, {edge: rng.random(2) for edge in graph.edges}, "w")
        graphs.append(graph)
    return graphs


def path_features(graph: nx.Graph, max_length: int) -> list[np.ndarray]:
    """For each length, a row for each directed shortest path: the attributes along it."""
    hops = dict(nx.all_pairs_shortest_path_length(graph, cutoff=max_length))
    paths = [(node, node, graph.nodes[node]["x"]) for node in graph]
    features = [np.array([row for *_, row in paths])]
    for length in range(1, max_length + 1):
        paths = [
            (source, head, np.concatenate([row, edge["w"], graph.nodes[head]["x"]]))
            for source, tail, row in paths
            for head, edge in graph[tail].items()
            if hops[source].get(head) == length
        ]
        features.append(np.array([row for *_, row in paths]))
    return features


def numpy_k_max(graphs: list[nx.Graph], max_length: int, block: int = 16) -> np.ndarray:
    """K_max at unit widths, for graphs that have paths of every length.

    One matrix product gives the exponents between a graph and a block of graphs, sized for the cache. It
    serves both directions, only the upper triangle is computed, and exp is taken after the maximum.
    """
    bags = [path_features(graph, max_length) for graph in graphs]
    n = len(graphs)
    matched = np.zeros((n, n))
    for length in range(max_length + 1):
        rows = np.vstack([bag[length] for bag in bags])
        start = np.cumsum([0] + [len(bag[length]) for bag in bags])
        half_norms, ones = -0.5 * (rows**2).sum(axis=1), np.ones(len(rows))
        left, right = np.column_stack([rows, half_norms, ones]), np.column_stack([rows, ones, half_norms])
        for i in range(n):
            for first in range(i, n, block):
                last = min(first + block, n)
                exponents = left[start[i] : start[i + 1]] @ right[start[first] : start[last]].T
                cuts = start[first:last] - start[first]
                matched[i, first:last] += np.exp(np.maximum.reduceat(exponents, cuts, axis=1)).sum(axis=0)
                back = np.add.reduceat(np.exp(exponents.max(axis=0)), cuts)
                matched[max(first, i + 1) : last, i] += back[first == i :]
    matched /= np.array([sum(map(len, bag)) for bag in bags])[:, None]
    return (matched + matched.T) / 2


def against_numpy(kernel: BagOfPaths, graphs: list[nx.Graph], repeats: int) -> dict[str, float]:
    kernel = clone(kernel).set_params(max_length=3)
    contenders = {"numpy": partial(numpy_k_max, graphs, 3), "kreinopt": partial(kernel.fit_transform, graphs)}
    seconds, matrices = race(contenders, repeats)
    return {
        "numpy_seconds": seconds["numpy"],
        "kreinopt_seconds": seconds["kreinopt"],
        "speedup": seconds["numpy"] / seconds["kreinopt"],
        "difference": np.abs(matrices["numpy"] - matrices["kreinopt"]).max(),
    }


def grid_against_single(kernel: BagOfPaths, graphs: list[nx.Graph], repeats: int) -> dict[str, float]:
    """The slowest single kernel is sought at the longest length, among the corners and centre of the grid."""
    widths = [*itertools.product([WIDTHS[0], WIDTHS[-1]], repeat=2), (1.0, 1.0)]
    singles = {
        f"{node} {edge}": partial(
            clone(kernel).set_params(node_sigma=node, edge_sigma=edge, max_length=LENGTHS[-1]).fit_transform,
            graphs,
        )
        for node, edge in widths
    }
    grid = partial(
        path_kernel_grid, kernel, graphs, node_sigmas=WIDTHS, edge_sigmas=WIDTHS, max_lengths=LENGTHS
    )
    seconds, results = race({"grid": grid, **singles}, repeats)
    longest = {
        f"{params['node_sigma']} {params['edge_sigma']}": matrix
        for params, matrix, _ in results["grid"]
        if params["max_length"] == LENGTHS[-1]
    }
    slowest = max(seconds[name] for name in singles)
    return {
        "kernels": len(results["grid"]),
        "grid_seconds": seconds["grid"],
        "single_seconds": slowest,
        "ratio": seconds["grid"] / slowest,
        "difference": max(np.abs(longest[name] - results[name]).max() for name in singles),
    }


def tu_seconds(folder: Path, repeats: int) -> dict[str, float]:
    """Both kernels at the default length, on all that a TU set has and on its discrete labels alone."""
    graphs = read_graphs(folder).data
    sample = next(graph for graph in graphs if graph.edges)
    records = {"node": next(iter(sample.nodes.values())), "edge": next(iter(sample.edges.values()))}
    labels = {f"{part}_labels": "label" for part in records if "label" in records[part]}
    attrs = {f"{part}_attrs": "attributes" for part in records if "attributes" in records[part]}
    contenders = {
        f"{kind}_{name}": partial(BagOfPaths(kind, scale="columns", **names).fit_transform, graphs)
        for name, names, present in (("labels", labels, labels), ("attributes", labels | attrs, attrs))
        for kind in ("max", "matching")
        if present
    }
    return race(contenders, repeats)[0]


def main(quick: bool = False) -> dict[str, dict[str, float]]:
    graphs, repeats = reeb_like_graphs(20 if quick else 300), 1 if quick else 2
    k_max = BagOfPaths("max", node_attrs="x", edge_attrs="w")
    k_matching = clone(k_max).set_params(kind="matching")
    path_kernel_grid(k_max, graphs[:2], kinds=["max", "matching"])  # compiles, or loads from the cache
    figures = {
        "K_max against NumPy": against_numpy(k_max, graphs, 2 * repeats),
        "K_max grid": grid_against_single(k_max, graphs, repeats),
        "K_matching grid": grid_against_single(k_matching, graphs, repeats),
    }
    if not quick and os.environ.get("KREINOPT_DATA"):
        figures |= {folder.name: tu_seconds(folder, 1) for folder in sorted((data_folder() / "tu").iterdir())}
    for name, row in figures.items():
        print(f"{name}: " + ", ".join(f"{key} {value:.3g}" for key, value in row.items()))
    return figures


if __name__ == "__main__":
    run_script(main)
