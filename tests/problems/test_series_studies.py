"""The studies of time series run, and their contenders compute the same thing."""

import pytest

from problems.studies import series_accuracy, series_gains, series_speed


def test_the_bags_equal_their_numpy_version():
    assert series_speed.main(quick=True)["bags"]["difference_from_numpy"] < 1e-4


def test_the_default_route_beats_the_nearest_neighbour(data_dir):
    (row,) = series_accuracy.main(quick=True).to_dict("records")
    assert row["kreinopt"] > row["1NN-DTW"] + 0.05
    assert row["majority"] == pytest.approx(74 / 150)


def test_fusing_gains_over_one_distance(data_dir):
    means = series_gains.main(quick=True)
    assert means.loc["DTW", "nearest"] == pytest.approx(136 / 150)
    assert means.loc["all five", "flip"] > means.loc["DTW, squared centring", "flip"]
