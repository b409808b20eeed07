"""A statement that is not convex: a convex program, plus a concave term."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import cvxpy as cp

from kreinopt.errors import FormulationError
from kreinopt.program._program import Program


@dataclass(frozen=True, eq=False)
class ConvexConcave:
    """Minimise the objective of `convex` plus `concave`, subject to the constraints of `convex`.

    Each round solves `convex` with the tangent of `concave` at the last point, so the objective falls. The result
    is certified as stationary, and no more: another `start` may reach a lower one. If a round shows that the
    objective falls without limit, an `UnboundedError` says so.

    Attributes
    ----------
    convex : a `Program`. Its rule for new points is checked against the whole statement, as after an edit.
    concave : a scalar expression in its variables, concave by cvxpy's rules.
    start : values by name for the variables of `concave`. With none, the first round leaves the term out.
    """

    convex: Program
    concave: cp.Expression
    start: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.convex, Program):
            raise FormulationError(f"convex must be a Program, not a {type(self.convex).__name__}.")
        if not isinstance(self.concave, cp.Expression) or not self.concave.is_scalar():
            raise FormulationError("concave must be a scalar cvxpy expression.")
        for name in self.start.keys() - self.convex.variables.keys():
            raise FormulationError(
                f"start names {name!r}, and the variables are: {', '.join(self.variables)}."
            )

    @property
    def variables(self) -> Mapping[str, cp.Variable]:
        return self.convex.variables

    @property
    def function(self) -> Any:
        return self.convex.function

    def plus(self, term: cp.Expression) -> "ConvexConcave":
        """Add a convex or a concave term to the objective."""
        if isinstance(term, cp.Expression) and term.is_concave() and not term.is_affine():
            return replace(self, concave=self.concave + term)
        return replace(self, convex=self.convex.plus(term))

    def subject_to(self, **constraints: cp.Constraint) -> "ConvexConcave":
        """Add named convex constraints."""
        return replace(self, convex=self.convex.subject_to(**constraints))

    def without(self, *names: str) -> "ConvexConcave":
        """Remove constraints."""
        return replace(self, convex=self.convex.without(*names))

    def to_latex(self, **symbols: Any) -> str:
        """As `Program.to_latex`."""
        return self._whole.to_latex(**symbols)

    @property
    def _whole(self) -> Program:
        return self.convex.plus(self.concave)

    def __str__(self) -> str:
        return str(self._whole)
