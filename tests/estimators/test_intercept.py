"""Edits that change the multiplier from which the intercept is read."""

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.svm import SVC

from kreinopt import KernelClassifier, check_formulation
from kreinopt.formulations import LPSVM, KreinDual, Multiplier, StaticASKF
from tests.estimators.test_edits import edited

X = np.random.default_rng(0).normal(size=(80, 4))
y = (X[:, 0] > 0.8).astype(int)
K = (X @ X.T / 4 + 1) ** 2


def exchanged(base, alpha, task):
    return base.without("label_balance").subject_to(
        label_balance=cp.sum(alpha[task.y < 0]) == cp.sum(alpha[task.y > 0])
    )


SAME_CLASSIFIER = {
    "divided": lambda base, *_: base.replace(objective=base.objective / 80),
    "on the left": lambda base, *_: base.replace(objective=1e4 * base.objective + 3),
    "with a term inside": lambda base, *_: base.replace(objective=(base.objective + 3) / 80),
    "added to itself": lambda base, *_: base.replace(objective=base.objective + 2 * base.objective),
    "twice": lambda base, *_: (b := base.replace(objective=base.objective * 5)).replace(
        objective=b.objective / 2
    ),
    "by hand": lambda base, *_: base.replace(
        objective=4 * base.objective, intercept=Multiplier("label_balance", 0.25)
    ),
    "sides": lambda *parts: exchanged(*parts).replace(intercept=Multiplier("label_balance", -1)),
}


@pytest.mark.parametrize("edit", SAME_CLASSIFIER)
def test_another_way_to_write_the_svm_scores_as_libsvm(edit):
    scores = KernelClassifier(edited(SAME_CLASSIFIER[edit]), tol=1e-7).fit(K, y).decision_function(K)
    assert_allclose(scores, SVC(kernel="precomputed", tol=1e-6).fit(K, y).decision_function(K), atol=1e-3)


def test_an_author_who_scales_coef_too_keeps_the_plain_multiplier():
    both = edited(lambda base, *_: base.replace(objective=3 * base.objective, coef=3 * base.coef))
    scores = KernelClassifier(both, tol=1e-7).fit(K, y).decision_function(K)
    assert_allclose(scores / 3, SVC(kernel="precomputed", tol=1e-6).fit(K, y).decision_function(K), atol=1e-3)


def test_the_check_remarks_on_an_intercept_of_the_wrong_sign():
    report = check_formulation(edited(exchanged), K, y, solvers=["native", "clarabel"])
    assert len(report.remarks) == 1 and "Check the intercept" in repr(report)


def test_the_check_remarks_on_a_multiplier_that_is_not_unique():
    def by_site(base, alpha, task):
        return base.subject_to(sites=(np.eye(2)[:, np.arange(80) % 2] * task.y) @ alpha == 0)

    assert "depend on the solver" in check_formulation(edited(by_site), K, y).remarks[0]


@pytest.mark.parametrize("formulation", [KreinDual(), LPSVM(), StaticASKF()], ids=repr)
def test_the_check_has_no_remark_on_a_sound_statement(formulation):
    assert check_formulation(formulation).remarks == ()
