import copy
import pickle
from contextlib import ExitStack, contextmanager
from fractions import Fraction

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from joblib import parallel_config
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

from kreinopt.errors import InputError
from kreinopt.kernels import BagOfPaths
from kreinopt.kernels.graphs import _path_tiles
from tests.persistence.round_trip import decode, encoded, restored, with_parts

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
        if any(a[name] not in {b[name]} for name in names(labels)):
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
    atol = 1e-7 if kernel.kind == "max" else 1e-10
    matrix = kernel.fit_transform(train)
    assert np.array_equal(matrix, matrix.T)
    np.testing.assert_allclose(matrix, brute_force(train, train, kernel), rtol=0, atol=atol)
    np.testing.assert_allclose(kernel.transform(test), brute_force(test, train, kernel), rtol=0, atol=atol)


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


@given(st.integers(0, 2**31), st.sampled_from(KINDS), st.integers(0, 5), st.floats(0.2, 5), st.floats(0.1, 3))
@settings(max_examples=12)
def test_equals_the_definition_on_random_input(seed, kind, length, width, sigma):
    kernel = BagOfPaths(kind, length, **EVERYTHING, node_sigma=width, edge_sigma=1 / width, sigma=sigma)
    assert_is_the_definition(kernel, random_graphs(3, seed, most_nodes=9), random_graphs(1, seed + 1))


def test_hand_computed_values():
    # The bags: C, N, CN, NC and C, C, N, CC, CC, CN, NC, CCN, NCC. Five of the 36 pairs are equal.
    short, long = nx.path_graph(2), nx.path_graph(3)
    nx.set_node_attributes(short, dict(enumerate("CN")), "atom")
    nx.set_node_attributes(long, dict(enumerate("CCN")), "atom")
    k_max, k_matching = (BagOfPaths(kind, node_labels="atom").fit_transform([short, long]) for kind in KINDS)
    assert k_max[0, 1] == pytest.approx((4 / 4 + 5 / 9) / 2, abs=1e-15)
    assert k_matching[0, 1] == pytest.approx((5 + 31 / np.e) / 36, abs=1e-10)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("offset", "unit"), [(1e12, 1.0), (0.0, 1e150), (0.0, 1e-150), (-1e9, 1e-3)])
def test_large_offsets_and_scales(kind, offset, unit):
    graphs = random_graphs(5, offset=offset, unit=unit)
    kernel = BagOfPaths(kind, **EVERYTHING, node_sigma=1.7 * unit, edge_sigma=0.7 * unit)
    assert_is_the_definition(kernel, graphs[:4], graphs[4:])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("width", [1e-100, 1e-6, 1e6, 1e100])
def test_extreme_widths(kind, width):
    graphs = random_graphs(4)
    kernel = BagOfPaths(kind, **EVERYTHING, node_sigma=width, edge_sigma=width, sigma=width)
    assert_is_the_definition(kernel, graphs[:3], graphs[2:])


@pytest.mark.parametrize("kind", KINDS)
def test_ties_long_paths_components_and_no_edge(kind):
    graphs = [nx.grid_2d_graph(3, 3), nx.path_graph(9), nx.empty_graph(3), nx.Graph(["ab", "cd", "de"])]
    rng = np.random.default_rng(0)
    for graph in graphs:
        nx.set_node_attributes(graph, {node: rng.random() for node in graph}, "x")
        nx.set_edge_attributes(graph, {edge: rng.random() for edge in graph.edges}, "w")
    kernel = BagOfPaths(kind, 8, node_attrs="x", edge_attrs="w", normalize=True)
    assert_is_the_definition(kernel, graphs, graphs[2:3])
    assert_is_the_definition(kernel, graphs[2:3], graphs[1:])


@pytest.mark.parametrize("kind", KINDS)
def test_renaming_nodes_changes_nothing(kind):
    graphs, rng = random_graphs(8, most_nodes=12), np.random.default_rng(0)
    renamed = []
    for graph in graphs:
        shuffled = nx.Graph()
        shuffled.add_nodes_from((f"n{node}", graph.nodes[node]) for node in rng.permutation(len(graph)))
        shuffled.add_edges_from(
            (f"n{v}", f"n{u}", record) for u, v, record in [*graph.edges(data=True)][::-1]
        )
        renamed.append(shuffled)
    kernel = BagOfPaths(kind, 4, **EVERYTHING, node_sigma=2.0)
    expected = kernel.fit_transform(graphs)
    np.testing.assert_allclose(kernel.transform(renamed), expected, rtol=0, atol=1e-11)
    np.testing.assert_allclose(kernel.fit_transform(renamed[::-1]), expected[::-1, ::-1], rtol=0, atol=1e-11)


def test_self_loops_are_on_no_shortest_path():
    graphs = random_graphs(4)
    expected = BagOfPaths(**EVERYTHING).fit_transform(graphs)
    graphs[1].add_edge(0, 0)
    assert np.array_equal(BagOfPaths(**EVERYTHING).fit_transform(graphs), expected)


def test_only_k_max_is_indefinite():
    graphs = random_graphs(60)
    least = {
        kind: np.linalg.eigvalsh(BagOfPaths(kind, node_attrs="x").fit_transform(graphs))[0] for kind in KINDS
    }
    assert least["max"] < -0.01
    assert least["matching"] > -1e-10


def labelled_path(labels):
    graph = nx.path_graph(len(labels))
    nx.set_node_attributes(graph, dict(enumerate(labels)), "atom")
    return graph


@pytest.mark.parametrize("kind", KINDS)
def test_labels_of_any_type_seen_or_not(kind):
    train = [labelled_path([1, "1", None]), labelled_path([(1, "a"), frozenset({2}), np.int64(1), b"1"])]
    test = [labelled_path(["new", "other", "new"]), labelled_path([None, "1", Fraction(1, 3), 1.0])]
    assert_is_the_definition(BagOfPaths(kind, node_labels="atom", normalize=True), train, test)


@pytest.mark.parametrize("kind", KINDS)
def test_large_graphs_are_compared_piecewise(kind, monkeypatch):
    graphs, kernel = random_graphs(5, most_nodes=20), BagOfPaths(kind, **EVERYTHING)
    expected = kernel.fit_transform(graphs)
    monkeypatch.setattr(_path_tiles, "_TABLE_SIZE", 1)
    assert np.array_equal(kernel.fit_transform(graphs), expected)


@contextmanager
def workers(backend):
    with ExitStack() as stack:
        if backend == "dask":
            distributed = pytest.importorskip("distributed")
            stack.enter_context(distributed.Client(processes=False, n_workers=1, dashboard_address=None))
        with parallel_config(backend=backend):
            yield


@pytest.mark.parametrize("backend", ["threading", "loky", "dask"])
def test_tiles_on_any_backend(backend, monkeypatch):
    graphs = random_graphs(12)
    kernel = BagOfPaths(**EVERYTHING, n_jobs=2)
    expected = kernel.fit_transform(graphs[:9]), kernel.transform(graphs[9:])
    monkeypatch.setattr(_path_tiles, "_TILE_SIZE", 7)
    with workers(backend):
        assert np.array_equal(kernel.fit_transform(graphs[:9]), expected[0])
        assert np.array_equal(kernel.transform(graphs[9:]), expected[1])


def with_attribute(graphs, change):
    graphs = copy.deepcopy(graphs)
    for graph in graphs:
        for _, record in graph.nodes(data=True):
            record["x"] = change(record["x"])
    return graphs


def test_relative_widths_come_from_training_graphs():
    train = with_attribute(random_graphs(5), lambda x: x * [1, 30] + 1000)
    test = with_attribute(random_graphs(3, seed=1), lambda x: x * [2, 50] + 1000)
    deviation = np.std([x for graph in train for _, x in graph.nodes(data="x")], axis=0)
    edge_spread = np.std([w for graph in train for *_, w in graph.edges(data="w")])
    names = {"node_labels": "atom", "node_attrs": "x", "edge_attrs": "w"}
    for scale, unit in (("overall", np.hypot(*deviation)), ("columns", deviation * np.sqrt(2))):
        relative = BagOfPaths(**names, node_sigma=0.5, edge_sigma=2, scale=scale).fit(train)
        absolute = BagOfPaths(**names, node_sigma=0.5 * unit, edge_sigma=2 * edge_spread)
        np.testing.assert_allclose(relative.transform(test), brute_force(test, train, absolute), atol=1e-7)


@pytest.mark.parametrize("scale", ["overall", "columns"])
def test_relative_widths_ignore_units_and_constant_columns(scale):
    graphs, kernel = random_graphs(5), BagOfPaths(node_attrs="x", scale=scale)
    expected = kernel.fit_transform(graphs)
    for change in (lambda x: x * 1e200, lambda x: x * 1e-200, lambda x: [*x, 0.0, (0.1 + x[0]) - x[0]]):
        np.testing.assert_allclose(kernel.fit_transform(with_attribute(graphs, change)), expected, atol=1e-7)
    constant = kernel.fit_transform(with_attribute(graphs, lambda x: [0.1, 0.0]))
    assert np.array_equal(constant, BagOfPaths().fit_transform(graphs))


@pytest.mark.parametrize("container", [tuple, iter, lambda graphs: np.fromiter(graphs, object), "series"])
def test_containers(container):
    graphs = random_graphs(4)
    given_as = pd.Series(graphs, index=[7, 2, 9, 0]) if container == "series" else container(graphs)
    kernel = BagOfPaths(**EVERYTHING)
    assert np.array_equal(kernel.fit_transform(given_as), kernel.fit_transform(graphs))


def test_transform_changes_no_state_and_no_graph():
    train, test = random_graphs(4), random_graphs(2, seed=1)
    test[0].nodes[0]["atom"] = "unseen"
    kernel = BagOfPaths("matching", **EVERYTHING, normalize=True, scale="columns").fit(train)
    state, records = pickle.dumps(kernel), repr([graph.nodes(data=True) for graph in test])
    matrix = kernel.transform(test)
    assert pickle.dumps(kernel) == state
    assert repr([graph.nodes(data=True) for graph in test]) == records
    assert np.array_equal(pickle.loads(state).transform(test), matrix)
    with pytest.raises(NotFittedError):
        clone(kernel).transform(test)


def test_grid_search_finds_the_useful_width():
    graphs = random_graphs(12) + random_graphs(12, seed=1, offset=3.0)
    model = Pipeline([("kernel", BagOfPaths(node_attrs="x")), ("svm", SVC(kernel="precomputed", C=10))])
    search = GridSearchCV(model, {"kernel__node_sigma": [1e-6, 2.0]}, cv=3).fit(graphs, [0] * 12 + [1] * 12)
    assert search.best_params_ == {"kernel__node_sigma": 2.0}
    assert search.best_score_ > 0.9


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("normalize", [False, True])
def test_restrict_and_self_similarity(kind, normalize):
    train, test = random_graphs(7, most_nodes=12), random_graphs(3, seed=1)
    kernel = BagOfPaths(kind, 3, **EVERYTHING, normalize=normalize, scale="overall").fit(train)
    full = kernel.transform(test)
    for indices in ([5, 0, 5], [], np.array([2], dtype=np.uint8)):
        assert np.array_equal(kernel.restrict(indices).transform(test), full[:, indices])
    assert np.array_equal(kernel.restrict([4, 2, 6]).restrict([1]).transform(test), full[:, [2]])
    assert np.array_equal(kernel.transform(test), full)
    kernel.set_params(scale=None).fit(train)
    np.testing.assert_allclose(
        kernel.self_similarity(test), brute_force(test, test, kernel).diagonal(), atol=1e-10
    )


@pytest.mark.parametrize("most_nodes", [1, 7])
def test_stored_kernel_gives_identical_values(most_nodes):
    graphs = random_graphs(6, most_nodes=most_nodes)
    labels = [np.int64(1), "1", None, (1.5, ("a", np.inf)), frozenset({2}), b"1"]
    for graph, label in zip(graphs, labels, strict=True):
        graph.nodes[0]["atom"] = label
    kernel = BagOfPaths(
        "matching", np.int64(3), **EVERYTHING, sigma=np.float32(0.7), normalize=True, scale="columns"
    )
    kernel = kernel.fit(graphs).restrict([5, 3, 1, 0, 2, 4])
    copy, test = restored(kernel), graphs + random_graphs(2, seed=1)
    assert copy.get_params() == kernel.get_params()
    assert np.array_equal(copy.transform(test), kernel.transform(test))


def test_label_that_cannot_be_stored():
    with pytest.raises(InputError, match="a complex, cannot be stored"):
        restored(BagOfPaths(node_labels="atom").fit([labelled_path([1j])]))


@pytest.mark.parametrize(
    "name", ["nodes", "node_counts", "edges", "edge_counts", "path_counts", "steps", "weights"]
)
def test_damaged_arrays_are_refused(name):
    meta, arrays = encoded(BagOfPaths(**EVERYTHING).fit(random_graphs(4)))
    array = arrays[f"it.bags_.{name}"]
    damaged = [array[:-1], array[..., :-1], array[None], -array - 1, array.astype(np.float32)]
    damaged.append(array * np.nan if name == "weights" else array + 100)
    for wrong in damaged:
        with pytest.raises(ValueError, match=r"bag|counts|leaves|fit"):
            decode(meta, arrays | {f"it.bags_.{name}": wrong})


def test_damaged_parts_are_refused():
    kernel = BagOfPaths(**EVERYTHING).fit(random_graphs(4))
    other = encoded(BagOfPaths().fit(random_graphs(4)))[0]["object"][1]["encodings_"]
    for change, cause in [
        ({"kind": "min"}, "kind"),
        ({"colour": 1}, "colour"),
        ({"encodings_": other}, "columns"),
    ]:
        with pytest.raises(ValueError, match=cause):
            with_parts(kernel, **change)


def test_log_degree_is_supplied_unless_the_nodes_have_their_own():
    graphs = [nx.star_graph(3), nx.path_graph(4), nx.cycle_graph(4)]
    K = BagOfPaths(node_attrs="log_degree").fit_transform(graphs)
    assert not graphs[0].nodes[0]
    for graph in graphs:
        nx.set_node_attributes(graph, {node: np.log(1 + degree) for node, degree in graph.degree}, "own")
        nx.set_node_attributes(graph, 0.0, "log_degree")
    np.testing.assert_allclose(K, BagOfPaths(node_attrs="own").fit_transform(graphs), atol=1e-7)
    assert BagOfPaths(node_attrs="log_degree").fit_transform(graphs)[0, 1] == pytest.approx(1) != K[0, 1]
