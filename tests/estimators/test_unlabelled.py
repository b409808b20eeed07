import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from kreinopt import KernelClassifier, KernelClassifierCV
from kreinopt.errors import InputError
from kreinopt.formulations import CrammerSinger, KreinDual, KreinPrimal
from tests.estimators.oracles import features, problem

K, y, K_TEST, _ = problem(45)
F, F_TEST = features(K, K_TEST)
KNOWN = np.arange(45) % 3 > 0
MARKED = np.where(KNOWN, y, -1)
EXPECTED = SVC(kernel="linear", tol=1e-9).fit(F[KNOWN], y[KNOWN]).decision_function(F_TEST)


def named(mark):
    return [["no", "yes"][code] if code >= 0 else mark for code in MARKED]


@pytest.mark.parametrize("formulation", [KreinDual(), KreinPrimal(), CrammerSinger(C=0.5)], ids=repr)
def test_a_supervised_statement_learns_from_the_labelled_on_the_spectrum_of_all(formulation):
    model = KernelClassifier(formulation, unlabelled=-1).fit(K, MARKED)
    assert_allclose(model.decision_function(K_TEST), EXPECTED, atol=0.01)
    assert model.score(K, MARKED) == np.mean((model.predict(K) == y)[KNOWN])


@pytest.mark.parametrize(
    ("labels", "mark", "classes"),
    [
        (MARKED.astype(float), -1, [0, 1]),
        (np.where(KNOWN, y, np.nan), np.nan, [0, 1]),
        (named(-1), -1, ["no", "yes"]),
        (np.array(named(-1)), -1, ["no", "yes"]),
        (named("?"), "?", ["no", "yes"]),
        (pd.Series(named(None), dtype="string"), np.nan, ["no", "yes"]),
    ],
)
def test_any_label_can_be_the_mark(labels, mark, classes):
    model = KernelClassifier(unlabelled=mark).fit(K, labels)
    assert model.classes_.tolist() == classes
    assert_allclose(model.decision_function(K_TEST), EXPECTED, atol=0.01)


def test_without_the_parameter_the_mark_is_a_class():
    assert KernelClassifier().fit(K, MARKED).classes_.tolist() == [-1, 0, 1]


def test_the_task_says_which_are_labelled():
    tasks = []

    class Spy(KreinDual):
        def program(self, task):
            tasks.append(task)
            return super().program(task)

    KernelClassifier(Spy(), unlabelled=-1, class_weight="balanced").fit(K, MARKED, np.arange(45) > 0)
    task = tasks[0]
    assert task.labelled.tolist() == KNOWN[1:].tolist()
    assert task.y.tolist() == (KNOWN * (2 * y - 1))[1:].tolist()
    assert [task.weight[task.y == sign].sum() for sign in (-1, 0, 1)] == pytest.approx([15, 0, 15])


def test_a_search_scores_the_labelled_alone():
    ours = KernelClassifierCV(None, {"C": [0.01, 1]}, 3, unlabelled=-1).fit(K, MARKED)
    theirs = GridSearchCV(KernelClassifier(unlabelled=-1), {"formulation__C": [0.01, 1]}, cv=3).fit(K, MARKED)
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])


@pytest.mark.parametrize(
    ("labels", "mark", "message"),
    [
        (np.full(45, -1), -1, "no labelled sample"),
        (np.where(y, 1, -1), -1, "one class only"),
        (np.r_[MARKED[:7], np.nan, MARKED[8:]], -1, "label of sample 7 is missing"),
        (MARKED, [-1], "the one label"),
    ],
)
def test_bad_labels(labels, mark, message):
    with pytest.raises(InputError, match=message):
        KernelClassifier(unlabelled=mark).fit(K, labels)
