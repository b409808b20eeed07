import numpy as np
import pytest
from scipy.sparse.linalg import eigsh
from trimesh import creation

from problems.studies.reeb_speed import laplacian, main


def test_the_baseline_is_the_laplacian():
    stiffness, mass = laplacian(creation.icosphere(3))
    eigenvalues = np.sort(eigsh(stiffness, 6, mass, sigma=-1e-6)[0])
    assert eigenvalues == pytest.approx([0, 2, 2, 2, 6, 6], abs=0.05)


def test_quick_size_shows_linear_memory():
    figures = main(quick=True)
    small, large = figures["growth"]
    assert figures["ratio"] > 0
    assert large["megabytes"] / large["vertices"] < 1.5 * small["megabytes"] / small["vertices"]
