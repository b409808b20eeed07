from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from kreinopt.formulations import ASKF
from kreinopt.io._records import Dataset, GraphAttributes
from kreinopt.model_selection._kernels import KernelSettings, candidates, matrices_of
from kreinopt.model_selection._methods import Tuning, inner_splits, method_named, method_of, scale_of, tune
from kreinopt.model_selection._selection import Plan, training_matrix

Y = np.arange(40) % 2
X = np.random.default_rng(0).normal(size=(40, 3)) + Y[:, None]
TRAIN = np.arange(30)


def fitted_coefficients(dataset, settings):
    plan = Plan([method_named("krein")], settings)
    training = training_matrix(dataset, TRAIN, plan, lambda: None)
    return training.params, training.tuned(plan.methods[0], plan).model.coef_


def assert_same_model(first, second):
    assert first[0] == second[0]
    np.testing.assert_array_equal(first[1], second[1])


def test_test_rows_of_a_stack_take_no_part():
    stack = np.stack([cdist(X, X, "cityblock"), cdist(X, X)], axis=-1)
    spoilt, labels = stack.copy(), Y.astype(float)
    spoilt[30:], spoilt[:, 30:], labels[30:] = np.nan, np.nan, 7
    settings = KernelSettings(dissimilarity=True)
    assert_same_model(
        fitted_coefficients(Dataset("stack", stack, labels=Y), settings),
        fitted_coefficients(Dataset("stack", spoilt, labels=labels), settings),
    )


def test_test_graphs_take_no_part():
    graphs = [nx.path_graph(3) for _ in X]
    for graph, values in zip(graphs, X, strict=True):
        nx.set_node_attributes(graph, dict(enumerate(values)), "x")
    attributes = GraphAttributes(node_attrs=("x",))
    whole, spoilt = (
        fitted_coefficients(Dataset("graphs", data, labels=Y, attributes=attributes), KernelSettings())
        for data in (graphs, graphs[:30] + [None] * 10)
    )
    assert_same_model(whole, spoilt)


@pytest.mark.filterwarnings("ignore:The learned spectrum:kreinopt.errors.DataWarning")
@pytest.mark.parametrize("name", ["krein", "square", "lp", "askf", "askf-minmax"])
def test_the_default_grids_give_one_classifier_at_any_scale(name):
    K = np.tanh(0.3 * X @ X.T - 0.2)
    small, large = (
        tune(method_named(name), s * K, Y, inner_splits(Y, 0, 2), Tuning(), {}).model.decision_function(s * K)
        for s in (1e-6, 1e6)
    )
    assert small == pytest.approx(large, abs=0.02)
    assert np.mean((small > 0) == Y) > 0.7


def test_scale_is_the_variance_in_feature_space_whatever_the_offset():
    assert scale_of(X @ X.T + 1e3) == pytest.approx(X.var(axis=0).sum())


@given(st.lists(st.integers(1, 9), min_size=2, max_size=5))
def test_inner_folds_always_train_on_every_class(counts):
    y = np.repeat(np.arange(len(counts)), counts)
    splits = inner_splits(y, 0)
    assert sum(len(test) for _, test in splits) == sum(count for count in counts if count > 1)
    for train, test in splits:
        assert set(y[train]) == set(y) and sorted([*train, *test]) == list(range(len(y)))


def test_the_shared_pass_gives_each_candidate_its_own_matrix():
    graphs = [nx.path_graph(4) for _ in range(5)]
    rng = np.random.default_rng(0)
    for graph in graphs:
        nx.set_node_attributes(graph, {node: rng.random() for node in graph}, "x")
        nx.set_edge_attributes(graph, {edge: rng.random() for edge in graph.edges}, "w")
    dataset = Dataset("graphs", graphs, attributes=GraphAttributes(node_attrs=("x",), edge_attrs=("w",)))
    options = list(candidates(dataset, graphs, KernelSettings()))
    assert len(options) == 6
    for (_, kernel), K in zip(options, matrices_of(options, graphs, lambda: None), strict=True):
        assert pytest.approx(kernel.fit_transform(graphs), abs=1e-6) == K


def test_lengths_whose_bags_explode_are_not_tried():
    def lengths(graph):
        return [
            params["max_length"]
            for params, _ in candidates(Dataset("graphs", [graph]), [graph], KernelSettings())
        ]

    assert lengths(nx.path_graph(9)) == [2, 1, 3, 4]
    assert lengths(nx.complete_bipartite_graph(30, 30)) == [1]


def test_the_default_grid_of_askf_stays_where_it_needs_few_rounds():
    method, K = method_named("askf"), np.tanh(0.3 * X @ X.T - 0.2) + 0.3 * np.eye(len(X))
    hardest = {"C": method.grid["C"]._replace(values=[max(method.grid["C"].values)])}
    tuned = tune(replace(method, grid={**method.grid, **hardest}), K, Y, inner_splits(Y, 0), Tuning(), {})
    assert tuned.score is None  # there is no other axis to search
    assert len(tuned.model.solutions_[0].history) <= 12


def test_an_edit_is_searched_as_its_parent_but_for_its_own_defaults():
    class Edited(ASKF):
        beta: float = 3.0

    edited, parent = method_of(Edited()), method_named("askf")
    assert edited.grid == {name: parent.grid[name] for name in ("C", "gamma")}
    assert edited.inner_folds == 3
