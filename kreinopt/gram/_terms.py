"""cvxpy atoms that hold a large matrix by reference. The compiler gives each backend the form it likes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from kreinopt.errors import FormulationError
from kreinopt.support import AffAtom, Atom


@dataclass(frozen=True, eq=False)
class Source:
    """The kernel that an atom's matrix M comes from, so that a rule for new points can be read off a statement.

    Attributes
    ----------
    gram : the `Gram`, or None if `extend` gives coefficients for a whole stack.
    extend : `extend(x)` is the `coef` that scores as M x does, or as Mᵀx if only M's columns are samples.
    gives_scores, takes_samples : whether M x are training scores, and whether x has an entry for each sample.
    ratios : treat(λ)/|λ|, if M comes of a treatment.
    """

    gram: Any
    extend: Callable[[np.ndarray], np.ndarray]
    gives_scores: bool = False
    takes_samples: bool = True
    ratios: np.ndarray | None = None


class MatrixAtom(Atom):
    """A function of a vector and of a square or oblong matrix, which prints as `symbol`."""

    def __init__(self, x: Any, matrix: Any, symbol: str, source: Source | None = None) -> None:
        self.matrix, self.symbol, self.source = matrix, symbol, source
        super().__init__(x)

    def validate_arguments(self) -> None:
        if (shape := self.args[0].shape) != self.matrix.shape[1:]:
            raise FormulationError(
                f"A term in {self.symbol} takes a vector of shape {self.matrix.shape[1:]}, not one of shape {shape}."
            )

    def get_data(self) -> Any:
        return [self.matrix, self.symbol, self.source]

    def is_incr(self, idx: int) -> bool:
        return False

    def is_decr(self, idx: int) -> bool:
        return False


class Quadratic(MatrixAtom):
    """xᵀ M x for a `Semidefinite` M."""

    def name(self) -> str:
        return f"quad({self.args[0].name()}, {self.symbol})"

    def numeric(self, values: list[np.ndarray]) -> float:
        return max(float(values[0] @ (self.matrix @ values[0])), 0.0)

    def shape_from_args(self) -> tuple[int, ...]:
        return ()

    def sign_from_args(self) -> tuple[bool, bool]:
        return True, False

    def is_atom_convex(self) -> bool:
        return True

    def is_atom_concave(self) -> bool:
        return False

    def _grad(self, values: list[np.ndarray]) -> list[None]:
        return [None]


class Norm(Quadratic):
    """√(xᵀ M x) for a `Semidefinite` M."""

    def name(self) -> str:
        return f"sqrt({super().name()})"

    def numeric(self, values: list[np.ndarray]) -> float:
        return float(np.sqrt(super().numeric(values)))


class Product(MatrixAtom, AffAtom):
    """M x for an array M, or an operator that acts as one."""

    def name(self) -> str:
        return f"{self.symbol} @ ({self.args[0].name()})"

    def numeric(self, values: list[np.ndarray]) -> np.ndarray:
        return self.matrix @ values[0]

    def shape_from_args(self) -> tuple[int, ...]:
        return (self.matrix.shape[0],)

    def sign_from_args(self) -> tuple[bool, bool]:
        return False, False


def product(x: Any, matrix: Any, symbol: str, source: Source | None = None) -> cp.Expression:
    """M x for a vector x. For a matrix it is a term for each column, and all share the one M."""
    terms = [Product(column, matrix, symbol, source) for column in _columns(x)]
    return cp.vstack(terms).T if _is_matrix(x) else terms[0]


def quadratic(x: Any, matrix: Any, symbol: str, source: Source | None = None) -> cp.Expression:
    """xᵀM x for a vector x, and its sum over the columns of a matrix."""
    first, *others = (Quadratic(column, matrix, symbol, source) for column in _columns(x))
    return sum(others, first)


def _is_matrix(x: Any) -> bool:
    return getattr(x, "ndim", 1) == 2


def _columns(x: Any) -> list[Any]:
    return [x[:, j] for j in range(x.shape[1])] if _is_matrix(x) else [x]
