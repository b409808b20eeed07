import numpy as np
import pytest
from sklearn.svm import SVC

from kreinopt import ASKFClassifier, KreinOneClassSVM, KreinRidge, KreinSVC
from kreinopt.baselines import NearestNeighbour
from kreinopt.errors import InputError
from kreinopt.model_selection import explain

X = np.random.default_rng(0).normal(size=(40, 3))
TWO, THREE = X[:30, 0] > 0, X[:30].argmax(axis=1)
LINEAR = X @ X[:30].T
STACK = np.dstack([np.tanh(0.3 * LINEAR), LINEAR / 3])


def test_contributions_are_those_of_libsvm():
    svm = SVC(kernel="precomputed", tol=1e-9).fit(K := np.exp(LINEAR[:30] / 3), TWO)
    new = np.exp(LINEAR[30:] / 3)
    expected = np.zeros((10, 30))
    expected[:, svm.support_] = (
        new[:, svm.support_] * svm.dual_coef_ * np.where(svm.predict(new), 1, -1)[:, None]
    )
    found = explain(KreinSVC(tol=1e-9).fit(K, TWO), new)
    assert found.by_sample == pytest.approx(expected, abs=1e-4)
    best, worst = found.strongest(0, 2)
    assert (best.tolist(), worst.tolist()) == (
        np.argsort(-expected[0])[:2].tolist(),
        np.argsort(expected[0])[:2].tolist(),
    )


@pytest.mark.parametrize(
    ("model", "data", "y"),
    [
        (KreinSVC(kernel="sigmoid"), X, THREE),
        (KreinSVC(kernel="rbf", n_landmarks=10), X, TWO),
        (ASKFClassifier(variant="static"), STACK, THREE),
        (NearestNeighbour(), STACK, TWO),
        (NearestNeighbour(), STACK, THREE),
        (KreinRidge(), STACK[:, :, 0], X[:30, 0]),
        (KreinOneClassSVM(kernel="rbf"), X, None),
    ],
)
def test_contributions_add_up_to_the_score(model, data, y):
    found = explain(model.fit(data[:30], y), data[30:])
    if hasattr(model, "decision_function"):
        values = model.decision_function(data[30:])
        scores = np.abs(values) if values.ndim == 1 else values.max(axis=1)
    else:
        scores = model.predict(data[30:])
    assert found.intercept + found.by_sample.sum(axis=1) == pytest.approx(scores)
    assert found.intercept + found.by_kernel.sum(axis=1) == pytest.approx(scores)
    assert found.by_sample.shape == (10, 30) and found.predicted.tolist() == model.predict(data[30:]).tolist()


def test_a_kernels_share_is_what_the_score_loses_without_it():
    model = ASKFClassifier(variant="static").fit(STACK[:30], TWO)
    lost = model.decision_function(STACK[30:]) - model.decision_function(STACK[30:] * [1, 0])
    assert explain(model, STACK[30:]).by_kernel[:, 1] == pytest.approx(
        lost * np.where(model.predict(STACK[30:]), 1, -1)
    )


def test_another_librarys_model_is_refused():
    with pytest.raises(InputError, match="SVC cannot be explained"):
        explain(SVC().fit(X[:30], TWO), X)
