"""Under metadata routing the searches pass on what GridSearchCV passes on."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedKFold, cross_val_score

from kreinopt import KreinSVC, KreinSVCCV
from kreinopt.errors import InputError
from tests.estimators.oracles import problem

K, y, _, _ = problem(36)
SITES, WEIGHTS, CS = np.arange(36) // 6, 1.0 + np.arange(36) % 5, [0.01, 10]


@pytest.fixture(autouse=True)
def routing():
    with config_context(enable_metadata_routing=True):
        yield


def searches(cv, scoring=None, weighted=False):
    plain = KreinSVC().set_fit_request(sample_weight=weighted)
    return KreinSVCCV(CS, cv, scoring=scoring), GridSearchCV(plain, {"C": CS}, cv=cv, scoring=scoring)


def assert_same_scores(pair, **params):
    ours, theirs = (search.fit(K, y, **params).cv_results_["mean_test_score"] for search in pair)
    assert_allclose(ours, theirs)


@pytest.mark.parametrize("inner", [GroupKFold, StratifiedKFold])
def test_groups_reach_the_splitters_that_ask_for_them(inner):
    outer = {"cv": GroupKFold(2), "params": {"groups": SITES}, "error_score": "raise"}
    assert_allclose(*(cross_val_score(search, K, y, **outer) for search in searches(inner(3))))


def test_a_splitter_gets_its_groups_under_an_alias():
    assert_same_scores(searches(GroupKFold(3).set_split_request(groups="site")), site=SITES)


@pytest.mark.parametrize("wanted", [True, False, "importance"])
def test_a_scorer_gets_the_weights_that_it_asks_for(wanted):
    scorer = make_scorer(accuracy_score).set_score_request(sample_weight=wanted)
    other = {wanted: WEIGHTS[::-1] ** 2} if isinstance(wanted, str) else {}
    assert_same_scores(searches(3, scorer, weighted=True), sample_weight=WEIGHTS, **other)


def test_a_scorer_gets_other_data_cut_to_the_fold():
    def gain(truth, predicted, price):
        return price @ (truth == predicted)

    assert_same_scores(searches(3, make_scorer(gain).set_score_request(price=True)), price=WEIGHTS)


def test_data_that_nobody_asks_for_is_refused():
    with pytest.raises(InputError, match="fit got price"):
        KreinSVCCV(CS, 3).fit(K, y, price=WEIGHTS)


def test_calibration_that_cuts_rows_alone_is_told_the_remedy():
    with pytest.raises(InputError, match="ensemble=False"):
        CalibratedClassifierCV(KreinSVC()).fit(K, y)
