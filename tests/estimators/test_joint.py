"""Probabilities, and statements that get all classes at once."""

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

from kreinopt import (
    KernelClassifier,
    KreinLogisticRegression,
    KreinLogisticRegressionCV,
    KreinSVC,
    KreinSVCCV,
    check_formulation,
)
from kreinopt.errors import FormulationError, InputError
from kreinopt.formulations import CrammerSinger, Formulation, MultinomialPrimal, Program
from tests.estimators.oracles import TANH, features, libsvm, points, problem, tanh_stack

K, y, K_TEST, Y_TEST = problem(45, classes=3)
F, F_TEST = features(K, K_TEST)
WEIGHT = np.linspace(0.3, 2, 45)
NAMES = np.array(["oak", "ash", "elm"])


@pytest.mark.parametrize("solver", ["auto", "clarabel", "scs"])
@pytest.mark.parametrize("labels", [NAMES[y], NAMES[y % 2]], ids=["three classes", "two"])
def test_logistic_regression_is_its_namesake_on_the_factor(labels, solver):
    ours = KreinLogisticRegression(3, solver=solver, class_weight={"oak": 2}).fit(K, labels, WEIGHT)
    theirs = LogisticRegression(C=3, tol=1e-10, max_iter=2000, class_weight={"oak": 2}).fit(F, labels, WEIGHT)
    for method in "decision_function", "predict_proba", "predict_log_proba":
        assert_allclose(getattr(ours, method)(K_TEST), getattr(theirs, method)(F_TEST), atol=5e-3)
    assert np.mean(ours.predict(K_TEST) == theirs.predict(F_TEST)) > 0.99


def test_a_search_can_score_probabilities(decompositions):
    ours = KreinLogisticRegressionCV([0.1, 5], 2, scoring="neg_log_loss").fit(K, y)
    assert len(decompositions) == 3
    theirs = GridSearchCV(KreinLogisticRegression(), {"C": [0.1, 5]}, cv=2, scoring="neg_log_loss").fit(K, y)
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"], atol=1e-3)
    assert_allclose(ours.predict_proba(K_TEST), theirs.predict_proba(K_TEST), atol=1e-3)


@pytest.mark.parametrize("solver", ["auto", "clarabel", "osqp"])
def test_crammer_singer_is_plain_cvxpy_on_the_factor(solver):
    W, b, slack = cp.Variable((F.shape[1], 3)), cp.Variable(3), cp.Variable(45, nonneg=True)
    margins = [
        F[y == c] @ (W[:, c] - W[:, k]) + b[c] - b[k] >= 1 - slack[y == c]
        for c in range(3)
        for k in {0, 1, 2} - {c}
    ]
    objective = cp.Minimize(cp.sum_squares(W) / 2 + 2 * WEIGHT @ slack)
    optimum = cp.Problem(objective, [*margins, cp.sum(b) == 0]).solve("CLARABEL")
    model = KreinSVC(2, solver=solver, multi_class="crammer_singer").fit(K, y, WEIGHT)
    assert [solution.objective for solution in model.solutions_] == pytest.approx([optimum], rel=1e-4)
    assert_allclose(model.decision_function(K_TEST), F_TEST @ W.value + b.value, atol=0.02)


def test_on_two_classes_it_is_the_svm_with_twice_the_price():
    model = KreinSVC(1.5, multi_class="crammer_singer").fit(K, y % 2)
    assert_allclose(model.decision_function(K_TEST), libsvm(K, y % 2, K_TEST, 3)[0], atol=0.01)


def test_its_search_equals_grid_search():
    ours = KreinSVCCV([0.1, 3], 2, multi_class="crammer_singer").fit(K, y)
    theirs = GridSearchCV(KreinSVC(multi_class="crammer_singer"), {"C": [0.1, 3]}, cv=2).fit(K, y)
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])


@pytest.mark.parametrize("formulation", [CrammerSinger(), MultinomialPrimal()], ids=repr)
def test_landmarks_that_are_all_the_samples_change_nothing(formulation):
    X, _ = points(245, classes=3)
    dense, thin = (KernelClassifier(formulation, n_landmarks=m, **TANH).fit(X[:45], y) for m in (None, 45))
    assert_allclose(thin.decision_function(X[45:]), dense.decision_function(X[45:]), atol=0.02)


def test_a_joint_statement_on_a_stack():
    class Fused(MultinomialPrimal):
        takes_stack = True

    stack, y, test, _ = problem(30, classes=3, kernel=tanh_stack)
    train_features, test_features = map(
        np.hstack, zip(*(features(stack[..., m], test[..., m]) for m in range(3)), strict=True)
    )
    theirs = LogisticRegression(tol=1e-10, max_iter=2000).fit(train_features, y)
    ours = KernelClassifier(Fused()).fit(stack, y)
    assert_allclose(ours.decision_function(test), theirs.decision_function(test_features), atol=5e-3)


def test_check_formulation_gives_a_joint_statement_several_classes():
    report = check_formulation(CrammerSinger(), solvers=["scs", "clarabel"])
    assert report.ok and report.agree and report.auto.values["b"].shape == (4,)


def test_a_joint_statement_with_one_function_is_told_the_shape():
    class One(Formulation):
        joint = True

        def program(self, task):
            f = task.gram.function()
            return Program(objective=f.squared_norm + cp.sum_squares(f.scores - task.y[:, 0]), function=f)

    with pytest.raises(FormulationError, match=r"shape \(45, 3\)"):
        KernelClassifier(One()).fit(K, y)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"multi_class": "ovo"}, "must be"),
        ({"multi_class": "crammer_singer", "sparse": True}, "no sparse form"),
    ],
)
def test_bad_settings(params, message):
    with pytest.raises(InputError, match=message):
        KreinSVC(**params).fit(K, y)
