import pytest

from problems.studies.object_kernels import rows_of


def test_a_small_draw_of_esol_is_well_ahead_of_the_mean(data_dir):
    pytest.importorskip("rdkit")
    (row,) = rows_of("ESOL", n_rows=80, folds=2)
    assert row["rmse"] < 0.65 * row["mean_baseline"]


def test_a_small_draw_of_scop_is_well_ahead_of_the_majority(data_dir):
    pytest.importorskip("pyopal")
    (row,) = rows_of("scop", n_rows=120, folds=2, params={"C": [10]})
    assert row["accuracy"] > row["majority_baseline"] + 0.15
