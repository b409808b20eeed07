"""The working-set method: SMO on a dense QP with bounds and at most one equality."""

from collections.abc import Iterator

import numpy as np

from kreinopt.solvers._backend import Budget, Point
from kreinopt.solvers._box_qp import BoxQP, DenseHessian
from kreinopt.solvers._loops import pair_steps

# Past this many steps for each variable the problem is ill conditioned, and Newton's method is quicker.
_STEPS_PER_VARIABLE = 40
# Entries touched between looks at the clock: some hundredths of a second.
_WORK_AT_ONCE = 20_000_000


def iterates(qp: BoxQP, x: np.ndarray, budget: Budget) -> Iterator[Point]:
    """Ever better points for the QP with only its first evenly weighted row, or with none.

    Further rows keep multipliers of zero, so then there is just one point, to start Newton's method from.
    """
    if not isinstance(qp.hessian, DenseHessian):
        return
    n, n_form = len(x), len(qp.order)
    sizes = np.abs(qp.G[:, :n_form])
    even = np.flatnonzero(sizes.min(axis=1) > 1e-2 * sizes.max(axis=1))
    row = even[0] if even.size else None

    # With z = a∘x the row is Σz = h. A last variable takes up its slack, or anything if there is no row.
    a, total, slack = np.ones(n_form), 0.0, (-np.inf, np.inf)
    if row is not None:
        unit = sizes[row].max()
        a, total = qp.G[row, :n_form] / unit, qp.h[row] / unit
        slack = (0.0, np.inf if qp.G[row, n_form:].any() else 0.0)
    ends = np.sort([a * qp.lower[:n_form], a * qp.upper[:n_form]], axis=0)
    lower, upper = np.append(ends[0], slack[0]), np.append(ends[1], slack[1])
    z = _on_the_plane(np.append(a * x[:n_form], 0.0), lower, upper, total)
    if z is None:
        return
    x = np.append(z[:-1] / a, np.zeros(n - n_form))
    gradient = np.append((qp.gradient(x) + qp.d * x)[:n_form] / a, 0.0)
    scale, ridge = qp.hessian.scale / a[: len(qp.hessian.scale)], np.append(qp.d[:n_form] / a**2, 0.0)

    is_whole = len(qp.h) == (row is not None)
    tolerance = 10 * budget.remaining().tol if is_whole else 1e-3
    steps_left = _STEPS_PER_VARIABLE * n + 1000
    while True:
        allowed = min(steps_left, budget.remaining().max_iter or steps_left, _WORK_AT_ONCE // n + 1)
        steps, converged = pair_steps(
            qp.hessian.matrix, scale, ridge, lower, upper, z, gradient, tolerance, allowed
        )
        budget.iterations += steps
        steps_left -= steps
        spent = not steps_left or budget.exhausted() is not None
        if not (converged or spent):
            continue
        # Free variables fix the multiplier. With none, it is the middle of what the bounds allow.
        free = (z > lower) & (z < upper)
        least, greatest = gradient[z < upper].min(initial=np.inf), gradient[z > lower].max(initial=-np.inf)
        level = gradient[free] if free.any() else [g for g in (least, greatest) if np.isfinite(g)] or [0.0]
        multipliers = np.zeros(len(qp.h))
        if row is not None and not free[-1]:
            multipliers[row] = -np.mean(level) / unit
        x = np.where(z[:-1] == ends[0], np.where(a > 0, qp.lower[:n_form], qp.upper[:n_form]), z[:-1] / a)
        x = np.where(z[:-1] == ends[1], np.where(a > 0, qp.upper[:n_form], qp.lower[:n_form]), x)
        yield qp.from_form(*qp.to_form(x, multipliers))
        if spent or not is_whole or tolerance < 1e-12:
            return
        tolerance /= 10


def _on_the_plane(z: np.ndarray, lower: np.ndarray, upper: np.ndarray, total: float) -> np.ndarray | None:
    """Move as few variables as possible, from the last one back, until they sum to `total`."""
    missing = total - z.sum()
    if abs(missing) <= 1e-13 * np.abs(z).sum():
        return z
    room = np.minimum(upper - z if missing > 0 else z - lower, abs(missing))[::-1]
    if room.sum() < abs(missing):
        return None
    moves = np.clip(abs(missing) - (np.cumsum(room) - room), 0, room)[::-1]
    return np.clip(z + np.sign(missing) * moves, lower, upper)
