import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from kreinopt.datasets import make_apple_banana, make_checkers
from kreinopt.errors import InputError

both = pytest.mark.parametrize("make", [make_checkers, make_apple_banana])


@both
@given(n=st.integers(2, 200), seed=st.integers(0, 99))
def test_classes_are_balanced_and_inside_the_square(make, n, seed):
    X, y = make(n, random_state=seed)
    assert X.shape == (n, 2)
    assert sorted(np.bincount(y)) == [n // 2, n - n // 2]
    assert np.abs(X).max() <= 2


@given(squares=st.integers(2, 7))
def test_a_checkers_label_is_the_colour_of_its_square(squares):
    X, y = make_checkers(100, squares=squares)
    np.testing.assert_array_equal(np.floor((X + 2) / 4 * squares).sum(axis=1) % 2, y)


def test_a_gap_parts_apple_and_banana():
    X, y = make_apple_banana(1500)
    assert 0.2 <= cdist(X[y == 0], X[y == 1]).min() < 0.3


@both
def test_noise_is_a_gaussian_step_from_the_clean_points(make):
    (clean, y), (noisy, same_y) = make(2000), make(2000, noise=0.3)
    np.testing.assert_array_equal(y, same_y)
    assert np.std(noisy - clean) == pytest.approx(0.3, rel=0.05)


@both
def test_the_seed_decides(make):
    np.testing.assert_array_equal(make(random_state=3)[0], make(random_state=3)[0])
    assert not np.allclose(make(random_state=3)[0], make(random_state=4)[0])


@both
def test_the_tanh_kernel_is_indefinite(make):
    X, _ = make(150)
    values = np.linalg.eigvalsh(np.tanh(X @ X.T - 1))
    assert -values[values < 0].sum() / np.abs(values).sum() > 0.2


@both
@pytest.mark.parametrize("bad", [{"n_samples": 1}, {"n_samples": 9.5}, {"noise": -1}, {"noise": np.nan}])
def test_a_bad_argument_is_named(make, bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        make(**bad)


def test_a_board_needs_two_squares():
    with pytest.raises(InputError, match="squares"):
        make_checkers(squares=1)
