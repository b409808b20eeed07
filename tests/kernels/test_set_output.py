import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn import clone, config_context
from sklearn.pipeline import make_pipeline

from kreinopt import ASKFClassifier, KreinSVC, load, save
from kreinopt.kernels import (
    BagOfPaths,
    DoubleCenterer,
    FingerprintKernel,
    GraphKernel,
    KernelNormalizer,
    KernelStack,
    View,
)
from kreinopt.model_selection import evaluate
from kreinopt.shapes import ShapeKernel

pytestmark = pytest.mark.filterwarnings("error")

POINTS, Y = np.random.default_rng(0).normal(size=(12, 5)), np.arange(12) % 2
D, GRAPHS = cdist(POINTS, POINTS), [nx.path_graph(2 + k) for k in range(12)]
MATRICES = [
    (DoubleCenterer(), D),
    (KernelNormalizer(scale="mean_diagonal"), POINTS @ POINTS.T),
    (FingerprintKernel(), POINTS > 0),
    (View(metric="cityblock", scale="diagonal"), POINTS),
    (View(kernel="dice", scale="diagonal"), POINTS > 0),
    (BagOfPaths(node_attrs="log_degree"), GRAPHS),
    (GraphKernel(), GRAPHS),
    (ShapeKernel(functions=["a", "b"], node_attrs="log_degree"), [{"a": g, "b": g} for g in GRAPHS]),
]
STACKS = [
    (DoubleCenterer(), np.dstack([D, D**0.5])),
    (FingerprintKernel(similarity=["dice", "simpson"]), POINTS > 0),
    (KernelStack({"a": "rbf", "b": View(metric="cityblock")}), POINTS),
]


def each(cases):
    return pytest.mark.parametrize(("step", "X"), cases, ids=[type(step).__name__ for step, _ in cases])


@each(MATRICES)
def test_a_matrix_comes_as_a_data_frame(step, X):
    expected = clone(step).fit_transform(X)
    with config_context(transform_output="pandas"):
        fitted = clone(step)
        for found in fitted.fit_transform(X), fitted.transform(X):
            assert list(found.columns) == [f"{type(step).__name__.lower()}{k}" for k in range(12)]
            assert_allclose(found, expected, atol=1e-6)
        if hasattr(step, "restrict"):
            assert_allclose(fitted.restrict([4, 1]).transform(X), expected[:, [4, 1]], atol=1e-6)


@each(MATRICES + STACKS)
def test_a_model_scores_the_same_and_so_does_its_file(step, X, tmp_path):
    is_stack = clone(step).fit_transform(X).ndim == 3
    estimator = ASKFClassifier(variant="static") if is_stack else KreinSVC()
    expected = clone(make_pipeline(step, estimator)).fit(X, Y).decision_function(X)
    framed = clone(make_pipeline(step, estimator)).set_output(transform="pandas").fit(X, Y)
    save(framed.set_output(transform="pandas"), tmp_path / "model")
    for model in framed, load(tmp_path / "model"):
        assert_allclose(model.decision_function(X), expected, atol=1e-6)
    with config_context(transform_output="pandas"):
        assert_allclose(estimator.set_params(kernel=step).fit(X, Y).decision_function(X), expected, atol=1e-4)


def test_samples_keep_their_names():
    names = list("abcdefghijkl")
    table = pd.DataFrame(D, names, names)
    found = (
        DoubleCenterer().set_output(transform="pandas").fit(table.iloc[:9, :9]).transform(table.iloc[9:, :9])
    )
    assert (list(found.index), list(found.columns)) == (names[9:], names[:9])


def test_an_evaluation_is_the_same_under_the_global_setting():
    expected = evaluate(D, Y, dissimilarity=True, folds=2)
    with config_context(transform_output="pandas"):
        found = evaluate(D, Y, dissimilarity=True, folds=2)
    assert found.report["results"][0]["accuracy"] == expected.report["results"][0]["accuracy"]
