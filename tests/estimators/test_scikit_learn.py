import pickle

import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from kreinopt import (
    LPSVC,
    ASKFClassifier,
    ASKFClassifierCV,
    ASKFRegressor,
    KernelClassifier,
    KernelClassifierCV,
    KernelNoveltyDetector,
    KernelRegressor,
    KernelRegressorCV,
    KreinLogisticRegression,
    KreinLogisticRegressionCV,
    KreinOneClassSVM,
    KreinRidge,
    KreinRidgeCV,
    KreinSVC,
    KreinSVCCV,
    KreinSVR,
)
from tests.estimators.oracles import TANH, libsvm, points, tanh

REPEATED_ROWS = (
    "The check wants 1e-7, and a solve is only as exact as tol. On an indefinite kernel, "
    "repeating a row also changes the spectrum that is flipped."
)
# The checks' labels include classes of one sample, so the searches get two folds, and warn.
TINY_CLASSES = pytest.mark.filterwarnings(
    "ignore::kreinopt.errors.DataWarning", "ignore::sklearn.exceptions.SkipTestWarning"
)


@TINY_CLASSES
@pytest.mark.parametrize(
    "model",
    [
        KreinSVC(),
        LPSVC(),
        ASKFClassifier(),
        KernelClassifier(kernel="rbf"),
        KreinSVCCV([1.0], cv=2),
        KreinSVR(),
        KreinRidgeCV(3),
        # The checks of outliers and of probabilities give features, whatever the tags say.
        KreinOneClassSVM(kernel="rbf"),
        KreinLogisticRegression(kernel="rbf"),
    ],
    ids=repr,
)
def test_scikit_learns_checks(model):
    # scikit-learn runs these two only where X holds features.
    expected = {f"check_sample_weight_equivalence_on_{x}_data": REPEATED_ROWS for x in ("dense", "sparse")}
    check_estimator(model, expected_failed_checks=expected)


@TINY_CLASSES
@pytest.mark.parametrize(
    "model",
    [
        ASKFClassifierCV([1.0], cv=2, variant="static"),
        KernelClassifierCV(None, {"C": [1]}, 2),
        KernelRegressor(),
        KernelRegressorCV(None, {"C": [1]}, 2),
        KreinRidge(),
        ASKFRegressor(),
        KernelNoveltyDetector(),
        KreinLogisticRegressionCV([1], 2),
    ],
    ids=repr,
)
def test_the_others_keep_the_conventions(model):
    """Each shares its fit and its methods with one that takes the whole set of checks."""
    check_estimator(model, legacy=False)


def test_a_pipeline_under_grid_search():
    X, y = points(60)
    pipeline = make_pipeline(StandardScaler(), KreinSVC(tol=1e-9, **TANH))
    search = GridSearchCV(pipeline, {"kreinsvc__C": [0.5, 2]}, cv=2).fit(X, y)
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    scores, _ = libsvm(tanh(Z, Z), y, tanh(Z, Z), search.best_params_["kreinsvc__C"])
    assert_allclose(search.decision_function(X), scores, atol=1e-3)


def test_a_stack_under_nested_validation_and_calibration(stack):
    K, y, K_test, y_test = stack
    assert cross_val_score(ASKFClassifierCV([0.1, 1], variant="static", cv=2), K, y, cv=2).mean() > 0.7
    calibrated = CalibratedClassifierCV(ASKFClassifier(variant="static"), ensemble=False, cv=2).fit(K, y)
    assert calibrated.score(K_test, y_test) > 0.75


@pytest.mark.parametrize("solver", ["osqp", "clarabel", "highs"])
def test_a_fitted_model_pickles_whatever_solved_it(binary, solver):
    model = KreinSVC(solver=solver).fit(binary.K, binary.y)
    copy = pickle.loads(pickle.dumps(model))
    assert_array_equal(copy.decision_function(binary.K_test), model.decision_function(binary.K_test))
    assert copy.explain() == model.explain()
