import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.model_selection import StratifiedKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from kreinopt import KreinSVC, KreinSVCCV
from problems.studies import loosli_grid
from problems.studies.loosli_svms import RELATIVE_CS, choose_C, krein_predictions, svm_predictions, treated


@pytest.fixture(scope="module")
def task():
    X, y = make_blobs(90, cluster_std=1.0, center_box=(-2, 2), random_state=3)
    K = np.tanh(X @ X[:30].T - 1)
    return K[:30], y[:30], K[30:]


def test_one_solve_gives_the_predictions_of_both_estimators(task):
    K, y, block = task
    dense, sparse, _ = krein_predictions(K, y, block, 3.0)
    np.testing.assert_array_equal(dense, KreinSVC(3.0).fit(K, y).predict(block))
    np.testing.assert_array_equal(sparse, KreinSVC(3.0, sparse=True).fit(K, y).predict(block))
    assert (dense != sparse).any()


def test_reusing_solutions_along_C_changes_no_prediction(task):
    K, y, block = task
    K, block = treated(K, block, np.abs)
    Cs = [1e6, 1e4, 1.0, 0.01]
    plain = [OneVsRestClassifier(SVC(C=C, kernel="precomputed")).fit(K, y).predict(block) for C in Cs]
    np.testing.assert_array_equal(svm_predictions(K, y, block, Cs), plain)


def test_libsvm_chooses_the_C_that_the_krein_search_does(task):
    K, y, _ = task
    Cs = np.array(RELATIVE_CS) / (K.diagonal().mean() - K.mean())
    assert choose_C(K, y) == KreinSVCCV(Cs, StratifiedKFold(3)).fit(K, y).C_


def test_the_best_kernel_is_chosen_on_validation_shapes():
    results = pd.DataFrame(
        {
            "method": [loosli_grid.KREIN] * 2 + ["other"] * 2,
            "max_length": [1, 2, 1, 2],
            "validation": [0.9, 0.5, 0.6, 0.5],
            "query": [0.1, 1.0, 0.2, 1.0],
        }
    ).assign(function="f", node_sigma=1, edge_sigma=1)
    table = loosli_grid.summary(results, "validation")
    assert table["query, best kernel"].tolist() == [0.1, 0.2]
    assert table.loc["other", ["Kreĭn better", "Kreĭn worse"]].tolist() == [1, 0]


def test_quick_size_tells_three_classes_apart(data_dir, tmp_path):
    panels = loosli_grid.main(quick=True)
    for results, part in panels.values():
        best = results.groupby("method")[part].max()
        assert len(best) == 3 + len(loosli_grid.MATCHING) and best.min() > 0.85
    loosli_grid.draw(panels, tmp_path / "figure.png")
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")
