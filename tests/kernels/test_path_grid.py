import networkx as nx
import numpy as np
import pytest
from sklearn.base import clone

from kreinopt.errors import InputError
from kreinopt.kernels import BagOfPaths, path_kernel_grid
from kreinopt.kernels.graphs import _path_tiles
from problems.studies.path_kernel_speed import reeb_like_graphs

GRAPHS = [*reeb_like_graphs(4, n_nodes=11), *reeb_like_graphs(3, n_nodes=4, extra_edges=1)]
for graph in GRAPHS:
    nx.set_node_attributes(graph, {node: degree > 2 for node, degree in graph.degree}, "fork")
NAMES = {"node_labels": "fork", "node_attrs": "x", "edge_attrs": "w"}


def assert_equals_single_kernels(grid, kernel, train, test):
    for params, train_matrix, test_matrix in grid:
        single = clone(kernel).set_params(**params)
        assert np.array_equal(train_matrix, train_matrix.T)
        np.testing.assert_allclose(train_matrix, single.fit_transform(train), rtol=0, atol=1e-7)
        np.testing.assert_allclose(test_matrix, single.transform(test), rtol=0, atol=1e-7)


@pytest.mark.parametrize("options", [{}, {"scale": "columns", "normalize": True, "sigma": 0.5}])
def test_equals_the_kernels_one_by_one(options):
    kernel, train, test = BagOfPaths(**NAMES, **options), GRAPHS[2:], GRAPHS[:2]
    axes = {"node_sigmas": np.array([1, 0.25, 0.5]), "edge_sigmas": (0.5, 1), "max_lengths": [9, 0, 2]}
    grid = path_kernel_grid(kernel, train, test, kinds=["max", "matching"], **axes)
    assert len({tuple(entry.params.values()) for entry in grid}) == 36
    assert grid[1].params == {"kind": "max", "node_sigma": 1.0, "edge_sigma": 0.5, "max_length": 0}
    assert_equals_single_kernels(grid, kernel, train, test)
    assert not hasattr(kernel, "n_samples_fit_")


@pytest.mark.parametrize("kind", ["max", "matching"])
def test_widths_far_apart_on_graphs_compared_piecewise(kind, monkeypatch):
    kernel, widths = BagOfPaths(kind, 3, **NAMES), [1e-3, 1, 1e9]
    with monkeypatch.context() as patch:
        patch.setattr(_path_tiles, "_TABLE_SIZE", 1)
        grid = path_kernel_grid(kernel, GRAPHS[1:], GRAPHS[:2], node_sigmas=widths, edge_sigmas=widths)
    assert_equals_single_kernels(grid, kernel, GRAPHS[1:], GRAPHS[:2])


def test_axes_left_out_are_the_kernels_own():
    kernel = BagOfPaths("matching", 1, **NAMES, node_sigma=2.0)
    ((params, train, test),) = path_kernel_grid(kernel, GRAPHS)
    assert params == {"kind": "matching", "node_sigma": 2.0, "edge_sigma": 1.0, "max_length": 1}
    assert np.array_equal(train, kernel.fit_transform(GRAPHS))
    assert test is None


def test_progress_rises_to_its_total(monkeypatch):
    monkeypatch.setattr(_path_tiles, "_TILE_SIZE", 5)
    calls = []
    path_kernel_grid(
        BagOfPaths(),
        GRAPHS[2:],
        GRAPHS[:2],
        kinds=["max", "matching"],
        progress=lambda *call: calls.append(call),
    )
    done, total = np.array(calls).T
    assert len(done) > 4
    assert (np.diff(done) > 0).all()
    assert (total == done[-1]).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kinds": "max"}, "kinds must be a list"),
        ({"kinds": ["min"]}, "Each of kinds"),
        ({"node_sigmas": 1.0}, "node_sigmas must be a list"),
        ({"edge_sigmas": []}, "edge_sigmas must be a list"),
        ({"node_sigmas": [1, -1]}, "Each of node_sigmas"),
        ({"node_sigmas": [1, 1e13]}, "may span"),
        ({"max_lengths": [1.5]}, "Each of max_lengths"),
        ({"test": GRAPHS[0]}, "one graph"),
        ({"test": [nx.Graph()]}, "test graphs: Graph 0 has no node"),
        ({"test": [nx.path_graph(2)]}, "test graphs: The attribute 'fork' is missing on node 0 of graph 0"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        path_kernel_grid(BagOfPaths(**NAMES), GRAPHS, **arguments)


def test_graphs_in_place_of_the_kernel():
    with pytest.raises(InputError, match="must be a BagOfPaths, not a list"):
        path_kernel_grid(GRAPHS, GRAPHS)


def test_result_too_large_is_refused_before_any_work():
    with pytest.raises(InputError, match="1,000 kernels of 70,000 x 70,000 graphs needs about 39,200"):
        path_kernel_grid(BagOfPaths(node_attrs="absent"), GRAPHS * 10_000, max_lengths=range(1000))
