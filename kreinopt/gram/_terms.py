"""cvxpy atoms that hold a large matrix by reference. The compiler gives each backend the form it likes."""

from typing import Any

import numpy as np

from kreinopt.errors import FormulationError
from kreinopt.support import AffAtom, Atom


class MatrixAtom(Atom):
    """A function of a vector and of a square or oblong matrix, which prints as `symbol`."""

    def __init__(self, x: Any, matrix: Any, symbol: str) -> None:
        self.matrix, self.symbol = matrix, symbol
        super().__init__(x)

    def validate_arguments(self) -> None:
        if (shape := self.args[0].shape) != self.matrix.shape[1:]:
            raise FormulationError(
                f"A term in {self.symbol} takes a vector of shape {self.matrix.shape[1:]}, not one of shape {shape}."
            )

    def get_data(self) -> Any:
        return [self.matrix, self.symbol]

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
