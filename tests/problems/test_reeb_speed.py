import numpy as np
import pytest
from scipy.sparse.linalg import eigsh
from trimesh import creation

from problems.studies import reeb_speed
from problems.studies.reeb_speed import laplacian, main


def test_the_baseline_is_the_laplacian():
    stiffness, mass = laplacian(creation.icosphere(3))
    eigenvalues = np.sort(eigsh(stiffness, 6, mass, sigma=-1e-6)[0])
    assert eigenvalues == pytest.approx([0, 2, 2, 2, 6, 6], abs=0.05)


def test_quick_size_shows_linear_memory_and_divides_our_time_by_the_baselines(monkeypatch):
    def race(contenders, repeats):
        results = {name: run() for name, run in contenders.items()}
        assert len(results["graphs"]) == 8
        return {"graphs": 3.0, "eigsh": 2.0}, results

    monkeypatch.setattr(reeb_speed, "race", race)
    figures = main(quick=True)
    small, large = figures["growth"]
    assert figures["ratio"] == 1.5
    assert large["megabytes"] / large["vertices"] < 1.5 * small["megabytes"] / small["vertices"]
