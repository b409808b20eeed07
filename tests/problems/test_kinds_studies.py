"""The studies of regression and the other kinds, at a small size. Nothing is timed here."""

import pytest

from problems.studies import kinds_speed, regression_esol


def test_both_sides_of_each_race_solve_the_same_problem():
    for part in kinds_speed.main(quick=True).values():
        assert part["certified"]
        if "scores differ by" in part:
            assert part["scores differ by"] < 0.01
        else:
            assert part["training accuracy"] > part["that of one-vs-rest"] - 0.1


@pytest.mark.filterwarnings("ignore:Singular matrix in solving dual problem")  # the ridge that is not flipped
def test_the_flipped_regressions_beat_the_mean_on_esol(data_dir, monkeypatch):
    monkeypatch.setattr(regression_esol, "ALPHAS", [1.0])
    monkeypatch.setattr(regression_esol, "CS", [1.0])
    errors = regression_esol.main(quick=True)["RMSE on simpson"]
    assert errors["indefiniteness"] > 0.01
    assert max(errors["ridge, flipped"], errors["SVR, flipped"]) < 0.85 * errors["the mean"]
