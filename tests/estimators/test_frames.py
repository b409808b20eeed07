"""Data frames whose samples stand in another order than they should."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.pipeline import make_pipeline

from kreinopt import ASKFClassifier, KreinSVC, KreinSVCCV, load, save
from kreinopt.baselines import NearestNeighbour
from kreinopt.errors import DataWarning, InputError
from kreinopt.kernels import DoubleCenterer, KernelNormalizer, KernelStack, View

y = np.arange(20) % 2
POINTS = np.random.default_rng(0).normal(size=(20, 3)) + 4 * y[:, None]
D = cdist(POINTS, POINTS)
K = np.exp(-D)
MODELS = {
    "centred": (make_pipeline(DoubleCenterer(), KreinSVC()), D),
    "as the kernel": (KreinSVC(kernel=DoubleCenterer()), D),
    "normalised": (make_pipeline(KernelNormalizer(scale="mean_diagonal"), KreinSVC()), K),
    "view": (KreinSVC(kernel=View(kernel="precomputed")), K),
    "stack": (ASKFClassifier(variant="static", kernel=KernelStack({"a": View(kernel="precomputed")})), K),
    "nearest": (NearestNeighbour(), K),
}


@pytest.mark.parametrize(
    "names", [[f"s{k}" for k in range(20)], list(range(100, 120))], ids=["text", "numbers"]
)
@pytest.mark.parametrize("case", MODELS)
def test_reordered_columns_are_refused_before_and_after_saving(case, names, tmp_path):
    model, values = MODELS[case]
    frame = pd.DataFrame(values, names, names)
    given = (lambda table: {"a": table}) if case == "stack" else (lambda table: table)
    with pytest.raises(InputError, match="same order as its rows"):
        model.fit(given(frame[names[::-1]]), y)
    save(model.fit(given(frame), y), tmp_path / "model")
    for fitted in model, load(tmp_path / "model"):
        assert fitted.predict(given(frame)).tolist() == y.tolist()
        with pytest.raises(InputError, match=str(names[-1])):
            fitted.predict(given(frame[names[::-1]]))


@pytest.mark.parametrize(
    ("model", "values"), [(KreinSVC(), K), (KreinSVCCV(cv=2), K), MODELS["centred"], MODELS["nearest"]]
)
def test_labels_that_are_indexed_in_another_order_get_a_warning(model, values):
    names = [f"s{k}" for k in range(20)]
    frame, labels = pd.DataFrame(values, names, names), pd.Series(y, names)
    model.fit(frame, labels)
    with pytest.warns(DataWarning, match=r"y.loc\[X.index\]"):
        model.fit(frame, labels[::-1])
