"""The sparse refit is as good as the dense model, or says that it is not sparse."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_classification

from kreinopt import KreinSVC
from kreinopt.errors import DataWarning
from kreinopt.formulations import _sparse
from tests.estimators.oracles import problem


def test_a_feature_in_other_units_does_not_collapse_it():
    X, y = make_classification(200, 5, n_informative=4, n_redundant=0, random_state=1)
    X[:, 2] *= 1e4
    dense, sparse = (KreinSVC(kernel="linear", sparse=flag).fit(X[:100], y[:100]) for flag in (False, True))
    assert len(sparse.support_) == 5
    assert_allclose(sparse.decision_function(X[100:]), dense.decision_function(X[100:]), atol=0.02)


def test_the_reported_error_is_that_of_the_training_scores():
    K, y, _, _ = problem(80)
    dense, sparse = (KreinSVC(sparse=flag).fit(K, y) for flag in (False, True))
    wanted = dense.decision_function(K)
    error = np.sqrt(np.mean((sparse.decision_function(K) - wanted) ** 2)) / wanted.std()
    assert sparse.solutions_[0].values["sparse_error"] == pytest.approx(error) and error > 0.01


def test_the_support_is_widened_until_the_refit_is_faithful(monkeypatch):
    K, y, _, _ = problem(80)
    plain = KreinSVC(sparse=True).fit(K, y)
    monkeypatch.setattr(_sparse, "_ERROR", allowed := 0.7 * plain.solutions_[0].values["sparse_error"])
    wider = KreinSVC(sparse=True).fit(K, y)
    assert set(plain.support_) < set(wider.support_) and len(wider.support_) < 80
    assert wider.solutions_[0].values["sparse_error"] <= allowed


def test_past_repair_the_dense_model_stays_with_a_warning(monkeypatch):
    K, y, K_test, _ = problem(80)
    monkeypatch.setattr(_sparse, "_ERROR", -1.0)
    with pytest.warns(DataWarning, match="keeps its dense coefficients"):
        model = KreinSVC(sparse=True).fit(K, y)
    assert_allclose(model.decision_function(K_test), KreinSVC().fit(K, y).decision_function(K_test))
