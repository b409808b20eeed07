import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils import get_tags

import kreinopt
from kreinopt import LPSVC, KreinSVC, load, save
from kreinopt.baselines import NearestNeighbour
from kreinopt.errors import InputError
from kreinopt.estimators import KernelMachine
from kreinopt.kernels import KernelStack, View

X = np.random.default_rng(0).normal(size=(140, 3))
TRAIN, NEW = X[:40], X[40:]
THREE = np.array(["a", "b", "c"])[(TRAIN + 0.3 * X[-40:]).argmax(axis=1)]
TWO = np.where(THREE == "a", "a", "b")
OUTPUTS = ("predict", "decision_function", "predict_proba", "predict_log_proba", "score_samples")
SVM = KreinSVC(kernel="sigmoid")
MACHINES = [
    name
    for name in kreinopt.__all__
    if issubclass(type(getattr(kreinopt, name)), type) and issubclass(getattr(kreinopt, name), KernelMachine)
]


def assert_stored(model, y, folder):
    save(model, folder / "model")
    save(load(folder / "model"), folder / "again")
    assert (folder / "again").read_bytes() == (folder / "model").read_bytes()
    loaded = load(folder / "again")
    assert get_tags(loaded).estimator_type == get_tags(model).estimator_type
    for name in (*OUTPUTS, "score"):
        assert hasattr(loaded, name) == hasattr(model, name), name
    for name in (name for name in OUTPUTS if hasattr(model, name)):
        found, expected = getattr(loaded, name)(NEW), getattr(model, name)(NEW)
        (assert_array_equal if name == "predict" else assert_allclose)(
            found, expected, strict=True, **({} if name == "predict" else {"atol": 1e-12})
        )
    if hasattr(model, "score"):
        assert loaded.score(TRAIN, y) == model.score(TRAIN, y)
    return loaded


@pytest.mark.parametrize("name", MACHINES)
def test_every_estimator(name, tmp_path):
    model = getattr(kreinopt, name)()
    settings = {"cv": 2, "Cs": [1.0], "variant": "static", "param_grid": {}}
    model.set_params(**{key: settings[key] for key in settings.keys() & model.get_params().keys()})
    model.set_params(kernel=KernelStack({"a": "rbf", "b": "sigmoid"}) if "ASKF" in name else "sigmoid")
    y = np.sin(TRAIN[:, 0]) if get_tags(model).estimator_type == "regressor" else THREE
    assert assert_stored(model.fit(TRAIN, y), y, tmp_path).method_ == name


@pytest.mark.parametrize("y", [TRAIN[:, :2], TRAIN[:, :1]], ids=["two", "column"])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")
def test_several_outputs(y, tmp_path):
    assert_stored(kreinopt.KreinRidge(kernel="sigmoid").fit(TRAIN, y), y, tmp_path)


def test_a_joint_fit(tmp_path):
    assert_stored(KreinSVC(kernel="sigmoid", multi_class="crammer_singer").fit(TRAIN, THREE), THREE, tmp_path)


@pytest.mark.parametrize("y", [TWO, THREE], ids=["two", "three"])
@pytest.mark.parametrize("method", ["sigmoid", "isotonic", "temperature"])
def test_calibration(method, y, tmp_path):
    if method not in CalibratedClassifierCV.__doc__:
        pytest.skip("this scikit-learn lacks the method")
    model = CalibratedClassifierCV(SVM, method=method, cv=2, ensemble=False).fit(TRAIN, y)
    loaded = assert_stored(model, y, tmp_path)
    assert loaded.method_ == "KreinSVC" and "optimal" in loaded.explain()


def calibrated(estimator):
    return CalibratedClassifierCV(estimator, cv=2, ensemble=False)


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(View(metric="cityblock"), calibrated(NearestNeighbour())),
        calibrated(make_pipeline(View(metric="cityblock"), GridSearchCV(LPSVC(), {"C": [1, 9]}, cv=2))),
        TunedThresholdClassifierCV(SVM, cv=2),
        TunedThresholdClassifierCV(SVM, scoring=make_scorer(f1_score, pos_label="a"), cv=2),
        TunedThresholdClassifierCV(calibrated(SVM), scoring=make_scorer(f1_score, pos_label="a"), cv=2),
        FixedThresholdClassifier(SVM, threshold=0.6),
        FixedThresholdClassifier(SVM, threshold=-0.6, pos_label="a"),
        FixedThresholdClassifier(calibrated(SVM), pos_label="a"),
        FixedThresholdClassifier(kreinopt.KreinLogisticRegression(kernel="rbf"), threshold=0.7),
        FixedThresholdClassifier(
            kreinopt.KreinLogisticRegression(kernel="rbf"), threshold=0.7, response_method="decision_function"
        ),
        GridSearchCV(FixedThresholdClassifier(SVM), {"threshold": [0.3, 0.5]}, cv=2),
    ],
    ids=lambda model: type(model).__name__,
)
def test_wrappers_within_one_another(model, tmp_path):
    loaded = assert_stored(clone(model).fit(TRAIN, TWO), TWO, tmp_path)
    assert set(loaded.predict(NEW)) == {"a", "b"}


def test_wrappers_round_a_model_that_is_fitted_already(tmp_path):
    loaded = assert_stored(clone(SVM).fit(TRAIN, TWO), TWO, tmp_path)
    assert_stored(CalibratedClassifierCV(FrozenEstimator(loaded), cv=2).fit(TRAIN, TWO), TWO, tmp_path)
    assert assert_stored(FixedThresholdClassifier(loaded, threshold=0.4), TWO, tmp_path).threshold_ == 0.4


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (CalibratedClassifierCV(SVM, cv=2), "holds 2 classifiers.*ensemble=False"),
        (calibrated(SVC()), "SVC cannot be stored"),
        (View(kernel="rbf"), "View cannot be stored: a model"),
    ],
)
def test_what_is_refused(model, message, tmp_path):
    with pytest.raises(InputError, match=message):
        save(clone(model).fit(TRAIN, TWO), tmp_path / "model")


@pytest.mark.parametrize("wrap", [calibrated, TunedThresholdClassifierCV, FixedThresholdClassifier])
def test_a_wrapper_that_is_not_fitted_is_refused(wrap, tmp_path):
    with pytest.raises(InputError, match="not fitted"):
        save(wrap(SVM), tmp_path / "model")
