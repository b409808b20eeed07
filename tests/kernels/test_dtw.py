"""Dynamic time warping against its definition."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from kreinopt.errors import InputError
from kreinopt.kernels import dtw_distances, showing_progress
from kreinopt.kernels.series import _dtw


def by_definition(a, b, window):
    a, b = np.atleast_2d(a).T, np.atleast_2d(b).T
    table = np.full((len(a) + 1, len(b) + 1), np.inf)
    table[0, 0] = 0
    for (i, j), cost in np.ndenumerate(cdist(a, b, "sqeuclidean")):
        if window is None or abs(i - j) <= window:
            table[i + 1, j + 1] = cost + min(table[i, j], table[i, j + 1], table[i + 1, j])
    return np.sqrt(table[-1, -1])


def test_values_worked_by_hand():
    A, B = [[0, 1, 0, 0], [0, 0, 3, 0]], [[0, 0, 1, 0]]
    assert_allclose(dtw_distances(A, B), [[0], [2]])
    assert_allclose(dtw_distances(A, B, window=0), [[np.sqrt(2)], [2]])


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    st.integers(0, 999), st.integers(1, 3), st.integers(1, 16), st.none() | st.integers(0, 9), st.booleans()
)
def test_any_lengths_channels_and_window(seed, channels, length, window, is_square):
    rng = np.random.default_rng(seed)
    sizes = length + rng.integers(0, 1 + (8 if window is None else window), 14)
    series = [rng.normal(size=(channels, size)) for size in sizes]
    A, B = (series[:10], None) if is_square else (series[:3], series[3:])[:: 1 if seed % 2 else -1]
    expected = [[by_definition(a, b, window) for b in B or A] for a in A]
    assert_allclose(dtw_distances(A, B, window), expected, rtol=1e-12)


def test_strips_threads_and_symmetry_change_no_bit(monkeypatch):
    rng = np.random.default_rng(0)
    series = [rng.normal(size=size) for size in rng.integers(20, 30, 37)]
    whole, calls = dtw_distances(series, list(series), n_jobs=1), []
    monkeypatch.setattr(_dtw, "_LEAST_WORK", 1)
    with showing_progress(lambda *call: calls.append(call[1:])):
        assert_array_equal(dtw_distances(series, n_jobs=2), whole)
    assert calls == [(done, 5) for done in range(1, 6)]
    assert_array_equal(dtw_distances(series, series[:9], n_jobs=2), whole[:, :9])


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e6)])
def test_any_unit_and_offset(scale, offset):
    X = np.random.default_rng(0).normal(size=(4, 12))
    assert_allclose(dtw_distances(X * scale + offset) / scale, dtw_distances(X), rtol=1e-8)


def test_nan_at_the_end_is_padding_and_input_is_left_alone():
    X = np.array([[1, 2, np.nan], [1, 2, 5]])
    X.flags.writeable = False
    assert_allclose(dtw_distances(X), [[0, 3], [3, 0]])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[1, 2], [1, np.nan, 2]],), "Series 1 has NaN at position 1"),
        (([[[1, 2], [3, np.inf]]],), "Series 0 has infinity at position 1 of channel 1"),
        (([[[1, 2], [3, np.nan]]],), "Series 0 has NaN at position 1 of channel 1"),
        (([[1], []],), "Series 1 is empty"),
        (([[1], [np.nan]],), "Series 1 is empty"),
        (([[1], ["a"]],), "Series 1 is no array of real numbers"),
        (([1.0, 2.0],), "put it in a list"),
        (([],), "empty"),
        (("series.tsv",), "not one str"),
        ((np.ones((2, 2, 2, 2)),), r"shape \(2, 2, 2\)"),
        ((np.ones((2, 2, 5)), np.ones((2, 3, 5))), "Series 0 has 3 channels"),
        (([[1], [1, 2, 3, 4]], None, 2), "Series 1 has 4 points and series 0 has 1.*at least 3"),
        (([[1]], None, 0.1), "window must be a whole number"),
        (([[1]], None, -1), "window must be a whole number"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        dtw_distances(*arguments)


def test_the_nearest_neighbour_has_its_published_accuracy(data_dir):
    train, test = (np.loadtxt(data_dir / f"ucr/GunPoint/GunPoint_{part}.tsv") for part in ("TRAIN", "TEST"))
    nearest = dtw_distances(test[:, 1:], train[:, 1:]).argmin(axis=1)
    assert np.mean(train[nearest, 0] == test[:, 0]) == pytest.approx(0.9067, abs=1e-4)
