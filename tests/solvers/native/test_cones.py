"""The interior point's formulas, against finite differences and the equations that define them."""

import numpy as np
import pytest
from scipy import sparse

from kreinopt.solvers.native.interior._cones import SecondOrder
from kreinopt.solvers.native.interior._exponential import Exponential, _Barrier, _point_with_gradient

POINTS = np.array([[-1.0, 0.5, 2.0], [0.3, 1.0, 1.5], [-20.0, 3.0, 0.01]])
A, B = np.random.default_rng(0).normal(size=(2, 3, 3)) * np.abs(POINTS)


def along(function, direction, h=1e-6):
    return (function(POINTS + h * direction) - function(POINTS - h * direction)) / (2 * h)


def test_the_barriers_derivatives():
    def value(points):
        x, y, z = points.T
        return -np.log(y * np.log(z / y) - x) - np.log(y) - np.log(z)

    def bent(points):
        return np.einsum("nij,nj->ni", _Barrier(points).hessian(), B)

    barrier = _Barrier(POINTS)
    np.testing.assert_allclose((barrier.gradient * A).sum(axis=1), along(value, A), rtol=1e-6)
    np.testing.assert_allclose(bent(POINTS), along(lambda p: _Barrier(p).gradient, B), rtol=1e-6)
    np.testing.assert_allclose(barrier.third(A, B), along(bent, A), rtol=1e-5)
    np.testing.assert_allclose(barrier.solve(bent(POINTS)), B, rtol=1e-8)
    np.testing.assert_allclose(_point_with_gradient(barrier.gradient), POINTS, rtol=1e-9)


@pytest.mark.parametrize("cone", [SecondOrder((4, 2, 3)), Exponential(3)])
def test_the_scaling_maps_z_to_s_and_is_what_the_system_holds(cone):
    rng = np.random.default_rng(0)
    s, z = (centre + rng.uniform(-0.15, 0.15, 9) for centre in cone.centre())
    held = sparse.coo_array((cone.scale(s, z), cone.pattern())).toarray()
    H = held[:9, 9:] @ held[9:, :9] - held[:9, :9]
    np.testing.assert_allclose([cone.times(z), H @ z], [s, s], atol=1e-12)
    assert np.linalg.eigvalsh(H).min() > 0


def test_the_longest_step_ends_on_the_second_order_cone():
    cone, s, ds = SecondOrder((3,)), np.array([2.0, 1.0, 0.0]), np.array([-1.0, 0.5, 2.0])
    cone.scale(s, s)
    head, *tail = s + cone.longest_step(ds, 0 * ds, 10.0) * ds
    assert head == pytest.approx(np.linalg.norm(tail))
