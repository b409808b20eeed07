import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import linear_sum_assignment, linprog

from kreinopt.errors import InputError
from kreinopt.kernels import BagOfPaths, GraphKernel
from kreinopt.kernels.graphs._transport import least_cost, room_for
from tests.persistence.round_trip import decode, encoded

NAMES = {"node_labels": "atom", "node_attrs": "x", "edge_labels": "bond", "edge_attrs": "w"}


def random_graphs(n, seed=0, most=7):
    rng = np.random.default_rng(seed)
    graphs = [nx.gnp_random_graph(int(rng.integers(1, most)), 0.5, int(rng.integers(999))) for _ in range(n)]
    for graph in graphs:
        for record in graph.nodes.values():
            record.update(atom="CNO"[rng.integers(3)], x=rng.normal(size=2))
        for record in graph.edges.values():
            record.update(bond=int(rng.integers(3)), w=rng.normal())
    return graphs


def transport(cost, supply, demand):
    n, m = cost.shape
    rows = np.vstack([np.kron(np.eye(n), np.ones(m)), np.kron(np.ones(n), np.eye(m))])
    return linprog(cost.ravel(), A_eq=rows, b_eq=np.r_[supply, demand]).fun


def distances(kernel, train, test):
    return -np.log(kernel.fit(train).transform(test)) * kernel.width * kernel.units_[kernel.measure]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(1, 25), st.integers(1, 25), st.integers(0, 999), st.sampled_from([2, 4, 10**6]))
def test_the_transport_cost_is_the_linear_programs(n, m, seed, levels):
    rng = np.random.default_rng(seed)
    cost, flow = rng.integers(levels, size=(n, m)) / levels, rng.integers(3, size=(n, m))
    flow[:, 0] += ~flow.any(axis=1)
    flow[0] += ~flow.any(axis=0)
    supply, demand = flow.sum(axis=1), flow.sum(axis=0)
    expected = transport(cost, supply, demand)
    assert least_cost(cost, np.r_[supply, demand], *room_for(n + m)) == pytest.approx(expected, abs=1e-7)


def unfolded(graph, node, rounds):
    """A Weisfeiler–Lehman label as the tree that it stands for."""
    if not rounds:
        return graph.nodes[node]["atom"]
    around = sorted((edge["bond"], unfolded(graph, other, rounds - 1)) for other, edge in graph[node].items())
    return repr((unfolded(graph, node, rounds - 1), around))


def smoothed(graph, node, rounds):
    if not rounds:
        return graph.nodes[node]["x"]
    around = [smoothed(graph, other, rounds - 1) for other in list(graph[node]) or [node]]
    return (smoothed(graph, node, rounds - 1) + np.mean(around, axis=0)) / 2


def test_wasserstein_weisfeiler_lehman_from_its_definition():
    def ground(g, u, h, v):
        unequal = np.mean([unfolded(g, u, k) != unfolded(h, v, k) for k in range(3)])
        return unequal + np.sqrt(
            np.mean([np.sum((smoothed(g, u, k) - smoothed(h, v, k)) ** 2) for k in range(3)])
        )

    train, test = random_graphs(4), random_graphs(2, seed=1) + random_graphs(1)
    test[0].nodes[0]["atom"] = "unseen"
    expected = [
        [
            transport(
                np.array([[ground(g, u, h, v) for v in h] for u in g]),
                [1 / len(g)] * len(g),
                [1 / len(h)] * len(h),
            )
            for h in train
        ]
        for g in test
    ]
    assert_allclose(
        distances(GraphKernel("wwl", **NAMES, iterations=2, scale=None), train, test), expected, atol=1e-7
    )


def test_graphs_with_no_attribute_are_compared_by_their_structure():
    # A path of three nodes has degrees 1, 2, 1 and a triangle 2, 2, 2: two thirds differ in one round of two.
    found = distances(
        GraphKernel("wwl", iterations=1), [nx.path_graph(3), nx.cycle_graph(3)], [nx.path_graph(3)]
    )
    assert_allclose(found, [[0, 1 / 3]], atol=1e-12)


def assignment(substitute, delete, insert):
    """The square matrix of Riesen and Bunke."""
    n, m = len(delete), len(insert)
    cost = np.full((n + m, n + m), 1e6)
    cost[:n, :m], cost[n:, m:] = np.reshape(substitute, (n, m)), 0
    cost[range(n), range(m, m + n)], cost[range(n, n + m), range(m)] = delete, insert
    return cost[linear_sum_assignment(cost)].sum()


@pytest.mark.parametrize("edge_names", [(), ("edge_labels",), ("edge_labels", "edge_attrs")])
@pytest.mark.parametrize("price", [0.3, 1.5])
def test_the_edit_distance_is_the_assignments_cost_and_below_the_exact_one(edge_names, price):
    def node(a, b):
        return (a["atom"] != b["atom"]) + np.linalg.norm(a["x"] - b["x"])

    def edge(a, b):
        return ("edge_labels" in edge_names) * (a["bond"] != b["bond"]) + (len(edge_names) == 2) * abs(
            a["w"] - b["w"]
        )

    def star(g, u, h, v):
        pairs = [edge(a, b) for a in g[u].values() for b in h[v].values()]
        return node(g.nodes[u], h.nodes[v]) + assignment(pairs, [price] * len(g[u]), [price] * len(h[v])) / 2

    def bound(g, h):
        alone = ([0.8 + price * degree / 2 for _, degree in graph.degree] for graph in (g, h))
        return assignment([star(g, u, h, v) for u in g for v in h], *alone)

    train, test = random_graphs(5, most=6), random_graphs(3, seed=2, most=6)
    names = {key: NAMES[key] for key in ("node_labels", "node_attrs", *edge_names)}
    found = distances(GraphKernel("edit", **names, node_cost=0.8, edge_cost=price, scale=None), train, test)
    assert_allclose(found, [[bound(g, h) for h in train] for g in test], atol=1e-9)
    costs = {"node_subst_cost": node, "edge_subst_cost": edge}
    costs |= {
        f"{part}_{step}_cost": lambda _, c=c: c
        for part, c in [("node", 0.8), ("edge", price)]
        for step in ("del", "ins")
    }
    assert found[0, 1] <= nx.graph_edit_distance(test[0], train[1], **costs) + 1e-9


def test_numbering_and_the_attributes_unit_change_nothing():
    graphs, kernel = random_graphs(6), GraphKernel(["wwl", "edit"], **NAMES, stack=True)
    others = []
    for graph in graphs:
        others.append(other := nx.Graph())
        other.add_nodes_from(
            (-v, {**r, "x": r["x"] * [1e6, 1e-3] + 7}) for v, r in reversed(list(graph.nodes.items()))
        )
        other.add_edges_from((-v, -u, r) for u, v, r in reversed(list(graph.edges(data=True))))
    assert_allclose(kernel.fit_transform(others), kernel.fit_transform(graphs), atol=1e-9)


def test_training_graphs_with_no_edge_meet_new_ones_that_have_some():
    dots, line = [nx.empty_graph(1), nx.empty_graph(2)], nx.Graph([(0, 1, {"w": [1.0, 2.0]})])
    assert_allclose(distances(GraphKernel("edit", edge_attrs="w"), dots, [line]), [[2, 1]])


@pytest.mark.parametrize(
    ("params", "graphs", "message"),
    [
        ({}, [nx.path_graph(2), nx.empty_graph(2001)], "Graph 1 has 2,001 nodes"),
        ({"node_labels": "atom"}, [nx.path_graph(2)], "'atom' is missing on node 0 of graph 0"),
        ({"iterations": -1}, [], "iterations"),
        ({"edge_attrs": "w", "scale": None}, [nx.Graph([(0, 1, {"w": 1e200})])], "too large"),
    ],
)
def test_bad_graphs_are_named(params, graphs, message):
    with pytest.raises(InputError, match=message):
        GraphKernel(**params).fit(graphs)


def test_stored_sizes_that_do_not_fit_are_refused():
    document, arrays = encoded(GraphKernel("edit", **NAMES).fit(random_graphs(4)))
    sizes = [name for name, array in arrays.items() if array.dtype.kind == "i"]
    assert len(sizes) >= 3
    for name in sizes:
        with pytest.raises(ValueError, match="do not fit"):
            decode(document, arrays | {name: arrays[name] + 1})


def test_the_default_is_the_mean_of_both_distances_kernels_and_k_max():
    train, test = random_graphs(5), random_graphs(3, seed=4)
    parts = [GraphKernel(measure, node_labels="atom") for measure in ("wwl", "edit")]
    parts.append(BagOfPaths(node_labels="atom", node_attrs="log_degree", node_sigma=0.5, scale="columns"))
    fused = GraphKernel(node_labels="atom")
    assert_allclose(fused.fit_transform(train), sum(part.fit_transform(train) for part in parts) / 3)
    assert_allclose(fused.transform(test), sum(part.transform(test) for part in parts) / 3)
