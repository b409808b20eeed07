import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.preprocessing import KernelCenterer, StandardScaler

from problems.studies._data import load_tox21, mfeat_task


@pytest.mark.parametrize("ten_classes", [False, True])
def test_the_mfeat_task_is_fitted_on_its_training_rows(data_dir, ten_classes):
    task = mfeat_task(50, seed=3, n_test=20, ten_classes=ten_classes)
    assert (task.K_train.shape, task.K_test.shape) == ((50, 50, 6), (20, 50, 6))
    table = np.loadtxt(data_dir / "mfeat" / "mfeat-mor.csv", delimiter=",", skiprows=1)
    table = table[np.random.default_rng(3).permutation(2000)[:70]]
    X = StandardScaler().fit(table[:50, :-1]).transform(table[:, :-1])
    S = -(cdist(X, X[:50], "cityblock") ** 2) / 2
    S = KernelCenterer().fit(S[:50]).transform(S)
    assert_allclose(np.vstack([task.K_train, task.K_test])[:, :, 3], S / S.diagonal().mean(), atol=1e-12)
    assert_array_equal(np.r_[task.y_train, task.y_test], table[:, -1] % (10 if ten_classes else 2))


def test_tox21_rows_keep_their_labels_and_triple_bonds(data_dir):
    pytest.importorskip("rdkit")
    molecules = load_tox21("SR-MMP", n_rows=500)
    assert len(molecules.labels) + len(molecules.rejected) == 500
    assert molecules.fingerprints.shape == (len(molecules.labels), 2048)
    assert 1 - molecules.labels.mean() == pytest.approx(0.844, abs=0.04)
    assert any("#" in smiles for smiles in molecules.canonical_smiles)
    assert len(set(molecules.groups)) <= len(set(molecules.canonical_smiles)) < len(molecules.labels)


def test_impossible_requests_are_refused(data_dir):
    with pytest.raises(ValueError, match="Choose from"):
        load_tox21("MMP")
    with pytest.raises(ValueError, match="from 2000 digits"):
        mfeat_task(1990, n_test=20)
