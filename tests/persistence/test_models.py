import pickle
from decimal import Decimal

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from kreinopt import ASKFClassifierCV, KernelClassifier, KernelClassifierCV, KreinSVC, load, save
from kreinopt.baselines import EasyMKL, SimpleMKL
from kreinopt.errors import InputError
from kreinopt.formulations import KreinDual
from kreinopt.kernels import DoubleCenterer, View
from tests.persistence.model_cases import (
    CASES,
    CODES,
    NAMES,
    POINTS,
    N,
    distances,
    fitted,
    similarities,
    stack,
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.kreinopt"


def reloaded(model, path, **options):
    save(model, path, **options)
    return load(path)


def assert_same_predictions(loaded, model, X):
    np.testing.assert_array_equal(loaded.decision_function(X), model.decision_function(X), strict=True)
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X), strict=True)


@pytest.mark.parametrize("name", CASES)
def test_a_loaded_model_gives_identical_scores_and_the_same_file_again(name, path):
    model, test = fitted(name)
    loaded = reloaded(model, path, metadata={"case": name})
    assert_same_predictions(loaded, model, test)
    first = path.read_bytes()
    save(pickle.loads(pickle.dumps(loaded)), path)
    assert path.read_bytes() == first


def test_an_edited_formulation_loads_without_its_class(path):
    class Budgeted(KreinDual):  # local, so nothing could import it
        budget: float = 50.0

        def program(self, task):
            base = super().program(task)
            return base.subject_to(budget=cp.sum(base.variables["alpha"]) <= self.budget)

    K, test = similarities()
    for model in KernelClassifier(Budgeted(budget=2)), KernelClassifierCV(Budgeted(), {"budget": [2]}, 2):
        loaded = reloaded(model.fit(K, NAMES), path)
        assert_same_predictions(loaded, model, test)
        assert loaded.method_ == type(model).__name__
        assert loaded.explain(1) == model.explain(1)
        assert "budget" in loaded.explain(1)


def test_solutions_keep_their_summary(path):
    model, _ = fitted("stack")
    loaded = reloaded(model, path)
    for name in ("status", "objective", "solver", "certificate", "history"):
        assert [getattr(s, name) for s in loaded.solutions_] == [getattr(s, name) for s in model.solutions_]
    for name in ("coef_", "intercept_", "support_", "n_iter_", "kernel_contributions_"):
        np.testing.assert_array_equal(getattr(loaded, name), getattr(model, name))


@pytest.mark.parametrize("method", [EasyMKL, SimpleMKL])
def test_kernel_weights_are_kept(method, path):
    train, test = stack()
    model = method(spectrum="clip").fit(train, NAMES)
    loaded = reloaded(reloaded(model, path), path)
    assert_same_predictions(loaded, model, test)
    np.testing.assert_array_equal(loaded.kernel_weights_, model.kernel_weights_)


def test_what_a_search_chose_is_kept(path):
    train, test = stack()
    model = ASKFClassifierCV([1.0, 10.0], cv=2, variant="static").fit(train.astype(np.float32), NAMES)
    loaded = reloaded(model, path)
    assert_same_predictions(loaded, model, test.astype(np.float32))
    assert (loaded.best_params_, loaded.best_score_) == (model.best_params_, model.best_score_)

    train, test = distances()
    search = GridSearchCV(KernelClassifier(), {"formulation": [KreinDual(C=3)]}, cv=2)
    model = make_pipeline(make_pipeline(DoubleCenterer()), search).fit(train, NAMES)
    loaded = reloaded(model, path)
    assert_same_predictions(loaded, model, test)
    assert loaded.best_params_ == {"formulation": "KreinDual(C=3)"}


@pytest.mark.parametrize(
    "labels",
    [
        np.array([False, True]),
        np.array([-1, 1], np.int8),
        np.array([1.0, 2.0], np.float32),
        np.array([b"a", b"\xff"]),
        np.array(["2020-01-01", "2021-01-01"], "datetime64[D]"),
        np.array(["", "=1+1\n\ud800"], object),
        np.array([1, 2**70], object),
        np.fromiter([("a", 1), ("b", None)], object),
        pd.Categorical(["b", "a"]),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_keep_their_type(labels, path):
    K, test = similarities()
    model = KreinSVC().fit(K, labels[CODES[:N] % 2])
    loaded = reloaded(model, path)
    assert_same_predictions(loaded, model, test)
    assert loaded.score(K, labels[CODES[:N] % 2]) == model.score(K, labels[CODES[:N] % 2])
    assert list(map(type, loaded.classes_)) == list(map(type, model.classes_))


def test_columns_are_still_checked(path):
    model, test = fitted("named")
    with pytest.raises(InputError, match="order"):
        reloaded(model, path).predict(test[list("bacd")])
    K, test = (pd.DataFrame(block, columns=100 + np.arange(N)) for block in similarities())
    with pytest.raises(InputError, match="order"):
        reloaded(KreinSVC().fit(K, NAMES), path).predict(test.iloc[:, ::-1])
    model, test = fitted("precomputed")
    with pytest.raises(InputError, match=rf"\(n_test, {N}\)"):
        reloaded(model, path).predict(test[:, 1:])


JSON = st.recursive(
    st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner | st.none(), max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(JSON)
def test_metadata_comes_back(tmp_path_factory, metadata):
    path = tmp_path_factory.getbasetemp() / "metadata.kreinopt"
    assert reloaded(fitted("precomputed")[0], path, metadata=metadata).metadata_ == metadata


def test_metadata_may_be_absent_replaced_or_from_numpy(path):
    loaded = reloaded(fitted("precomputed")[0], path)
    assert loaded.metadata_ == {}
    loaded = reloaded(loaded, path, metadata={"names": NAMES[:2], "n": np.int64(3)})
    assert loaded.metadata_ == {"names": ["007", "NA"], "n": 3}


class Inverted(KreinSVC):
    def decision_function(self, X):
        return -super().decision_function(X)


def dot(A, B):
    return A @ B.T


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (KreinSVC(kernel=dot), "callable kernel dot"),
        (KreinSVC(kernel=View(kernel=dot)), "callable kernel"),
        (make_pipeline(StandardScaler(), KreinSVC(kernel="rbf")), "StandardScaler.*standardize=True"),
        (Inverted(kernel="rbf"), "decision_function of its own"),
        (SVC(), "SVC cannot be stored"),
        (GridSearchCV(KreinSVC(kernel="rbf"), {}, cv=2, refit=False), "refit=True"),
    ],
)
def test_what_cannot_be_stored_is_said_at_saving(model, message, path):
    path.write_text("old")
    with pytest.raises(InputError, match=message):
        save(model.fit(POINTS, CODES), path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_wrong_arguments_are_named(path):
    model, test = fitted("precomputed")
    decimals = np.array([Decimal("0.1"), Decimal("0.2")])[CODES[:N] % 2]
    for call, message in [
        (lambda: save(KreinSVC(), path), "not fitted"),
        (lambda: save(path, model), "model comes first"),
        (lambda: save(model, path, metadata={"at": path}), "metadata.*Path"),
        (lambda: save(model, path, metadata=[{"a": {1: 2}}]), "key 1 is not text"),
        (lambda: save(KreinSVC().fit(similarities()[0], decimals), path), "Decimal"),
        (lambda: save(model, path / "inside"), "cannot write"),
        (lambda: reloaded(model, path).fit(test, NAMES), "only predicts"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
