"""cvxpy atoms that hold a large matrix by reference. The compiler gives each backend the form it likes."""

from typing import Any

import cvxpy as cp
import numpy as np

from kreinopt.errors import FormulationError
from kreinopt.gram._operators import Semidefinite
from kreinopt.support import AffAtom, Atom


def _require_vector(x: cp.Expression, size: int, label: str) -> None:
    if x.shape != (size,):
        raise FormulationError(f"{label} takes a vector of shape ({size},), not one of shape {x.shape}.")


class Quadratic(Atom):
    """xᵀ M x for a positive semi-definite M."""

    def __init__(self, x: Any, matrix: Semidefinite, symbol: str) -> None:
        self.matrix, self.symbol = matrix, symbol
        super().__init__(x)

    def validate_arguments(self) -> None:
        _require_vector(self.args[0], self.matrix.size, f"The quadratic term in {self.symbol}")

    def get_data(self) -> Any:
        return [self.matrix, self.symbol]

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

    def is_incr(self, idx: int) -> bool:
        return False

    def is_decr(self, idx: int) -> bool:
        return False

    def _grad(self, values: list[np.ndarray]) -> list[None]:
        return [None]


class Norm(Quadratic):
    """√(xᵀ M x) for a positive semi-definite M."""

    def name(self) -> str:
        return f"sqrt({super().name()})"

    def numeric(self, values: list[np.ndarray]) -> float:
        return float(np.sqrt(super().numeric(values)))


class Product(AffAtom):
    """M x for an array M, or an operator that acts as one."""

    def __init__(self, x: Any, matrix: Any, symbol: str) -> None:
        self.matrix, self.symbol = matrix, symbol
        super().__init__(x)

    def validate_arguments(self) -> None:
        _require_vector(self.args[0], self.matrix.shape[1], f"The product with {self.symbol}")

    def get_data(self) -> Any:
        return [self.matrix, self.symbol]

    def name(self) -> str:
        return f"{self.symbol} @ ({self.args[0].name()})"

    def numeric(self, values: list[np.ndarray]) -> np.ndarray:
        return self.matrix @ values[0]

    def shape_from_args(self) -> tuple[int, ...]:
        return (self.matrix.shape[0],)

    def sign_from_args(self) -> tuple[bool, bool]:
        return False, False

    def is_incr(self, idx: int) -> bool:
        return False

    def is_decr(self, idx: int) -> bool:
        return False
