"""The cones that constraints lie in, and how far a vector is from them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

CONE_NAMES = {
    "soc": "second-order cones",
    "psd": "semidefinite cones",
    "exp": "exponential cones",
    "power": "power cones",
}


@dataclass(frozen=True)
class Cones:
    """The rows of Ax + s = b, in this order, with the conventions of SCS.

    Attributes
    ----------
    zero, nonneg : the numbers of equalities and inequalities.
    soc : the length of each second-order cone.
    psd : the order of each semidefinite cone (its lower triangle by columns, off-diagonals times √2).
    exp : the number of exponential cones, three rows each.
    power : the exponent of each three-row power cone.
    """

    zero: int = 0
    nonneg: int = 0
    soc: tuple[int, ...] = ()
    psd: tuple[int, ...] = ()
    exp: int = 0
    power: tuple[float, ...] = ()


def curved_kinds(cones: Cones) -> set[str]:
    return {kind for kind in CONE_NAMES if getattr(cones, kind)}


def curved_lengths(cones: Cones) -> np.ndarray:
    """The number of rows of each cone after the linear ones."""
    triangles = [order * (order + 1) // 2 for order in cones.psd]
    return np.array([*cones.soc, *triangles, *[3] * (cones.exp + len(cones.power))], dtype=int)


def curved_violations(cones: Cones, s: np.ndarray, *, dual: bool = False) -> np.ndarray:
    """For each curved cone (or its dual), how far its rows `s` must move inwards to be in it."""
    n_soc, n_psd = len(cones.soc), len(cones.psd)
    starts = np.concatenate([[0], np.cumsum(curved_lengths(cones))])
    violations = []
    if n_soc:
        tails = s[: starts[n_soc]] ** 2
        tails[starts[:n_soc]] = 0
        violations.append(np.sqrt(np.add.reduceat(tails, starts[:n_soc])) - s[starts[:n_soc]])
    for k, order in enumerate(cones.psd, n_soc):
        matrix = np.zeros((order, order))
        matrix[np.triu_indices(order)] = s[starts[k] : starts[k + 1]] / np.sqrt(2)
        matrix[np.diag_indices(order)] *= np.sqrt(2)
        violations.append(-np.linalg.eigvalsh(matrix, UPLO="U")[:1])
    triples = s[starts[n_soc + n_psd] :].reshape(-1, 3).T
    if cones.exp:
        x, y, z = triples[:, : cones.exp]
        if dual:
            x, y = x - y, -x
        violations.append(_least_shift(lambda t: (y + t) * np.log((z + t) / (y + t)) >= x - t, y, z, x))
    if cones.power:
        a = np.array(cones.power)
        u, v, w = triples[:, cones.exp :]
        if dual:
            u, v = u / a, v / (1 - a)
        violations.append(_least_shift(lambda t: (u + t) ** a * (v + t) ** (1 - a) >= np.abs(w), u, v, w))
    return np.maximum(np.concatenate(violations), 0) if violations else np.zeros(0)


def _least_shift(
    inside: Callable[[np.ndarray], np.ndarray], first: np.ndarray, second: np.ndarray, third: np.ndarray
) -> np.ndarray:
    """Bisect for the least shift that makes `first` and `second` positive and satisfies `inside`."""
    low = np.maximum(0, -np.minimum(first, second))
    high = low + 4 * (np.abs(first) + np.abs(second) + np.abs(third))
    with np.errstate(all="ignore"):
        for _ in range(60):
            middle = (low + high) / 2
            holds = inside(middle)
            low, high = np.where(holds, low, middle), np.where(holds, middle, high)
    return high
