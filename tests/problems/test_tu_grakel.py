from importlib.util import find_spec

import networkx as nx
import numpy as np

from kreinopt.kernels import BagOfPaths
from problems.studies.tu_grakel import main, path_method


def test_the_length_is_chosen_without_the_test_labels():
    """Only paths of three edges tell these graphs apart."""
    graphs = [nx.star_graph(3 + k // 2) if k % 2 else nx.path_graph(4 + k // 2) for k in range(16)]
    y = np.arange(16) % 2
    misleading = np.r_[y[:12], 1 - y[12:]]
    predict = path_method(graphs, misleading, BagOfPaths(), max_lengths=(1, 3))
    np.testing.assert_array_equal(predict(np.arange(12), np.arange(12, 16)), y[12:])


def test_quick_size_beats_the_majority_on_mutag(data_dir):
    scores = main(quick=True)
    mutag = scores["MUTAG"].mean()
    assert mutag.drop("majority").min() > mutag["majority"] > 0.6
    assert ("Weisfeiler-Lehman" in mutag) == (find_spec("grakel") is not None)
    # Eighty graphs are too few to beat BZR's majority, so only the choice of kernels is checked.
    assert "K_max, with attributes" in scores["BZR"] and "K_max, with attributes" not in mutag
