import networkx as nx
import numpy as np
import pytest

from kreinopt.kernels import BagOfPaths

EVERYTHING = {"node_labels": "atom", "node_attrs": "x", "edge_labels": "bond", "edge_attrs": ["w", "v"]}
KINDS = ["max", "matching"]


def random_graphs(count, seed=0, most_nodes=7, offset=0.0, unit=1.0):
    rng = np.random.default_rng(seed)
    graphs = []
    for _ in range(count):
        graph = nx.gnp_random_graph(rng.integers(1, most_nodes + 1), 0.4, seed=int(rng.integers(2**31)))
        for _, record in graph.nodes(data=True):
            record.update(atom="CCN"[rng.integers(3)], x=offset + unit * rng.normal(size=2))
        for *_, record in graph.edges(data=True):
            record.update(
                bond=int(rng.random() < 0.2), w=offset + unit * rng.random(), v=[unit * rng.random()]
            )
        graphs.append(graph)
    return graphs


def brute_force(left, right, kernel):
    """The definition, path by path."""

    def names(given):
        return [given] if isinstance(given, str) else given or []

    def element(a, b, labels, attrs, sigma):
        if any(a[name] != b[name] for name in names(labels)):
            return 0.0
        return np.exp(-sum(np.sum((np.subtract(a[n], b[n]) / sigma) ** 2) for n in names(attrs)) / 2)

    def bag(graph):
        hops = dict(nx.all_pairs_shortest_path_length(graph, cutoff=kernel.max_length))
        return [path for u in graph for v in hops[u] for path in nx.all_shortest_paths(graph, u, v)]

    def between(g, h):
        on_nodes = kernel.node_labels, kernel.node_attrs, kernel.node_sigma
        on_edges = kernel.edge_labels, kernel.edge_attrs, kernel.edge_sigma
        nodes = {(u, v): element(g.nodes[u], h.nodes[v], *on_nodes) for u in g for v in h}
        arcs = [graph.to_directed(as_view=True).edges for graph in (g, h)]
        edges = {(e, f): element(g.edges[e], h.edges[f], *on_edges) for e in arcs[0] for f in arcs[1]}

        def k_l(p, q):
            if len(p) != len(q):
                return 0.0
            value = nodes[p[0], q[0]]
            for i in range(1, len(p)):
                value *= edges[(p[i - 1], p[i]), (q[i - 1], q[i])] * nodes[p[i], q[i]]
            return value

        table = np.array([[k_l(p, q) for q in bags[h]] for p in bags[g]])
        if kernel.kind == "max":
            return (table.max(axis=1).mean() + table.max(axis=0).mean()) / 2
        return np.exp(-(2 - 2 * table) / (2 * kernel.sigma**2)).mean()

    bags = {graph: bag(graph) for graph in [*left, *right]}
    matrix = np.array([[between(g, h) for h in right] for g in left])
    if kernel.normalize:
        matrix /= np.sqrt(np.outer([between(g, g) for g in left], [between(h, h) for h in right]))
    return matrix


def assert_is_the_definition(kernel, train, test):
    matrix = kernel.fit_transform(train)
    assert np.array_equal(matrix, matrix.T)
    np.testing.assert_allclose(matrix, brute_force(train, train, kernel), rtol=0, atol=1e-11)
    np.testing.assert_allclose(kernel.transform(test), brute_force(test, train, kernel), rtol=0, atol=1e-11)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"node_labels": "atom", "edge_labels": "bond", "max_length": 3},
        {"node_attrs": "x", "max_length": 0},
        {"edge_attrs": "w", "edge_sigma": 0.3, "max_length": 1, "sigma": 3.0},
        {**EVERYTHING, "node_sigma": 2.0, "max_length": 4, "normalize": True},
        {**EVERYTHING, "node_sigma": 3.0, "sigma": 0.2, "max_length": 10**30},
    ],
)
def test_equals_the_definition(kind, params):
    assert_is_the_definition(BagOfPaths(kind, **params), random_graphs(6), random_graphs(3, seed=1))
