"""What the kernels on graphs, series, sequences and molecules all promise."""

import pickle

import networkx as nx
import numpy as np
import psutil
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from kreinopt import LPSVC, ASKFClassifier, KreinSVC, load, save
from kreinopt.errors import InputError, MemoryLimitError
from kreinopt.kernels import (
    BagOfPaths,
    GraphKernel,
    MoleculeKernel,
    SequenceKernel,
    TimeSeriesKernel,
    View,
    showing_progress,
)

Y = np.arange(14) % 2
CASES = {
    "graphs": (
        GraphKernel(["paths", "wwl", "edit"]),
        [(nx.path_graph, nx.star_graph)[k % 2](4 + k // 2) for k in range(14)],
    ),
    "sequences": (
        SequenceKernel(["local", "global", "edit"]),
        [("MKVLWHH", "PPGDEYC")[k % 2] + "ARNDCQEGHILKMF"[k : k + 3] for k in range(14)],
    ),
    "series": (
        TimeSeriesKernel(),
        [np.sin((1 + 2 * (k % 2)) * np.linspace(0, 7, 30 + k) + k / 9) for k in range(14)],
    ),
    "molecules": (MoleculeKernel(), [("OC(=O)", "c1ccccc1")[k % 2] + "C" * (1 + k // 2) for k in range(14)]),
}


@pytest.fixture(params=CASES)
def case(request):
    pytest.importorskip({"sequences": "pyopal", "molecules": "rdkit"}.get(request.param, "numpy"))
    kernel, X = CASES[request.param]
    return clone(kernel), X[:10], X[10:]


def test_tiles_workers_and_other_test_rows_change_nothing(case, monkeypatch):
    kernel, train, test = case
    K, block = kernel.set_params(stack=True).fit_transform(train), kernel.transform(test)
    assert_array_equal(K, K.swapaxes(0, 1))
    assert_allclose(K[range(10), range(10)], kernel.self_similarity(train))
    monkeypatch.setattr(type(kernel), "_tile_side", lambda *_: 3)
    calls = []
    with showing_progress(lambda *call: calls.append(call)):
        assert_allclose(kernel.set_params(n_jobs=2).fit_transform(train), K, atol=1e-7)
    assert [call[1:] for call in calls[-10:]] == [(done, 10) for done in range(1, 11)]
    assert_allclose(kernel.transform(train + test), np.vstack([K, block]), atol=1e-7)
    assert_allclose(kernel.transform(test[2:3]), block[2:3], atol=1e-7)
    assert_allclose(
        pickle.loads(pickle.dumps(kernel)).restrict([7, 2]).transform(test), block[:, [7, 2]], atol=1e-7
    )
    assert kernel.restrict([]).transform(test).shape[:2] == (4, 0)


@pytest.mark.parametrize(
    "estimator",
    [
        lambda kernel: KreinSVC(C=10, kernel=kernel, sparse=True),
        lambda kernel: KreinSVC(C=10, kernel=kernel, n_landmarks=6),
        lambda kernel: LPSVC(C=10, kernel=View(kernel=kernel, scale="diagonal")),
        lambda kernel: ASKFClassifier(C=10, variant="static", kernel=kernel.set_params(stack=True)),
    ],
    ids=["sparse", "landmarks", "view", "stack"],
)
def test_a_model_predicts_and_is_stored(case, estimator, tmp_path):
    kernel, train, test = case
    model = estimator(kernel).fit(train, Y[:10])
    assert_array_equal(model.predict(test), Y[10:])
    save(model, tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").decision_function(test), model.decision_function(test))


def test_a_measure_that_was_changed_after_fitting_is_refused(case):
    kernel, train, test = case
    with pytest.raises(InputError, match="Fit the kernel again"):
        kernel.fit(train).set_params(measure=kernel.measure[0]).transform(test)


@pytest.mark.parametrize("kernel", [BagOfPaths(), GraphKernel()])
def test_too_many_graphs_for_the_memory_are_refused_before_any_is_compared(kernel, monkeypatch):
    memory = psutil.virtual_memory()._replace(available=50_000_000)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    with pytest.raises(MemoryLimitError, match=r"4,000 x 4,000.*n_landmarks"):
        kernel.fit_transform([nx.path_graph(2)] * 4000)
    with pytest.raises(MemoryLimitError, match="Lower max_length"):
        BagOfPaths().fit([nx.empty_graph(40_000)])
