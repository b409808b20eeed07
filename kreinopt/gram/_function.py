"""The unknown of a primal statement: a function in the Hilbert space that goes with a kernel."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from kreinopt.errors import FormulationError
from kreinopt.gram._terms import Source, product
from kreinopt.validation import require_count


@dataclass(frozen=True, eq=False)
class Function:
    """f(x) = k(x)ᵀ coef + intercept, as cvxpy expressions in the variables z and b.

    Attributes
    ----------
    scores : f at the training samples, intercept included: (n,), or (n, k) for k columns.
    squared_norm, norm : of f less its intercept. Over several columns or kernels the squares add up.
    coef : (n,). A stack of M kernels adds an axis of M, and k columns a last axis of k.
    intercept : a scalar, or (k,).
    variables : z, the coordinates in which the norm is Euclidean, and b.
    parts : for a stack, each kernel's own function, with no intercept.
    """

    scores: cp.Expression
    squared_norm: cp.Expression
    norm: cp.Expression
    coef: cp.Expression
    intercept: cp.Expression
    variables: Mapping[str, cp.Variable]
    parts: tuple["Function", ...] = ()

    @classmethod
    def spanned(
        cls,
        vectors: np.ndarray,
        weights: np.ndarray,
        coef: Callable[[cp.Expression], cp.Expression],
        source: Source,
        columns: int | None,
    ) -> "Function":
        """With no intercept, for the kernel V diag(weights) Vᵀ. `coef(a)` scores as V a does."""
        if columns is not None:
            require_count("columns", columns)
        z = cp.Variable(len(weights) if columns is None else (len(weights), columns))
        amplitudes = scaled(np.sqrt(weights), z)
        scores = product(amplitudes, vectors, "U", source)
        norm = cp.norm(z if columns is None else cp.vec(z, order="F"))
        return cls(
            scores, cp.sum_squares(z), norm, coef(amplitudes), cp.Constant(np.zeros(z.shape[1:])), {"z": z}
        )

    @classmethod
    def sum_of(cls, parts: Sequence["Function"]) -> "Function":
        """One function for each kernel of a stack, none with an intercept."""
        variables = {f"z{m}": part.variables["z"] for m, part in enumerate(parts)}
        first, *others = parts
        return cls(
            scores=sum((part.scores for part in others), first.scores),
            squared_norm=sum((part.squared_norm for part in others), first.squared_norm),
            norm=cp.norm(cp.hstack([cp.vec(z, order="F") for z in variables.values()])),
            coef=by_kernel([part.coef for part in parts]),
            intercept=first.intercept,
            variables=variables,
            parts=tuple(parts),
        )

    def _with_intercept(self, free: bool, offset: Any) -> "Function":
        shape = self.intercept.shape
        if np.shape(offset) not in ((), shape) or not np.isfinite(offset).all():
            raise FormulationError(
                f"offset must be finite, and one number or one for each column, not {offset!r}."
            )
        variables = dict(self.variables)
        intercept: cp.Expression = cp.Constant(np.zeros(shape) + offset)
        if free:
            variables["b"] = b = cp.Variable(shape)
            intercept = b + intercept if np.any(offset) else b
        elif not np.any(offset):
            return self
        # An outer product, since cvxpy compiles a broadcast row on a much slower backend.
        rows = cp.outer(np.ones(self.scores.shape[0]), intercept) if shape else intercept
        return Function(
            self.scores + rows, self.squared_norm, self.norm, self.coef, intercept, variables, self.parts
        )


def scaled(factors: np.ndarray, x: cp.Expression) -> cp.Expression:
    """Each entry of a vector, or row of a matrix, times its factor."""
    return cp.multiply(factors if x.ndim == 1 else np.repeat(factors[:, None], x.shape[1], axis=1), x)


def by_kernel(coefs: Sequence[cp.Expression]) -> cp.Expression:
    """M expressions of shape (n,) as one of shape (n, M), or of shape (n, k) as (n, M, k)."""
    n, *columns = coefs[0].shape
    stacked = cp.vstack(coefs) if columns else cp.hstack(coefs)
    return cp.reshape(stacked, (n, len(coefs), *columns), order="F")
