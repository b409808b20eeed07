import networkx as nx
import numpy as np
import pytest
from scipy import ndimage
from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

from kreinopt.datasets import load_digit_graphs
from kreinopt.datasets._digits import _stroke_graph
from kreinopt.errors import InputError
from kreinopt.kernels import BagOfPaths


def test_a_ring_is_a_cycle_with_hand_computed_attributes():
    graph = _stroke_graph(np.array([[0, 16, 8, 0], [16, 0, 7, 16], [0, 16, 16, 0]]))
    assert nx.is_isomorphic(graph, nx.cycle_graph(4))
    found = [[*node["position"], node["ink"]] for node in graph.nodes.values()]
    np.testing.assert_allclose(found, np.array([[1.5, 0, 2], [0, 1, 1], [3, 1, 1], [4 / 3, 2, 1.5]]) / 2)


def test_graphs_have_the_parts_and_holes_of_their_images():
    for image in load_digits().images[:100]:
        graph, inked = _stroke_graph(image), np.pad(image >= 8, 1)
        assert nx.number_connected_components(graph) == ndimage.label(inked, np.ones((3, 3)))[1]
        assert len(nx.cycle_basis(graph)) == ndimage.label(~inked)[1] - 1


def test_classes_are_balanced_and_labels_follow_the_graphs():
    graphs, y = load_digit_graphs(205)
    assert len(graphs) == 205
    assert set(np.bincount(y)) == {20, 21}
    has_loop = np.array([bool(nx.cycle_basis(graph)) for graph in graphs])
    assert has_loop[y == 0].mean() > 0.5
    assert has_loop[y == 1].mean() < 0.1


def test_default_widths_give_an_indefinite_kernel_that_tells_the_digits_apart():
    graphs, y = load_digit_graphs()
    K = BagOfPaths(node_attrs=["position", "ink"]).fit_transform(graphs)
    assert np.sum(np.linalg.eigvalsh(K) < -1e-6) > 50
    assert cross_val_score(SVC(C=10, kernel="precomputed"), K, y).mean() > 0.9


def test_the_seed_decides():
    first, again, other = (load_digit_graphs(20, random_state=seed)[0] for seed in (1, 1, 2))
    assert all(map(nx.utils.graphs_equal, first, again))
    assert not all(map(nx.utils.graphs_equal, first, other))


@pytest.mark.parametrize("n", [0, 1798, 2.5])
def test_a_bad_size_is_refused(n):
    with pytest.raises(InputError, match="from 1 to 1797"):
        load_digit_graphs(n)
