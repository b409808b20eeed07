"""A statement: an objective, named variables and constraints, and the rule for new points."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import cvxpy as cp
import numpy as np

from kreinopt.errors import FormulationError
from kreinopt.gram import Function
from kreinopt.program._text import as_text
from kreinopt.support import AddExpression, DivExpression


@dataclass(frozen=True)
class Multiplier:
    """Stands for the Lagrange multiplier of the named constraint, times `factor`."""

    constraint: str
    factor: float = 1.0

    def __repr__(self) -> str:
        return f"Multiplier({self.constraint!r}{'' if self.factor == 1 else f', {self.factor:g}'})"


# What is read off once the statement is solved. A function may use the variables' `value`.
Readout = cp.Expression | Multiplier | Callable[[], Any] | np.ndarray | float


@dataclass(frozen=True, kw_only=True, eq=False)
class Program:
    """Minimise `objective` subject to `constraints`. Scores are then `K_test @ coef + intercept`.

    `coef`, `intercept` and each entry of `report` is a cvxpy expression, a `Multiplier`, a constant, or
    a function of no argument that is called after solving. `report` adds to the solution's `values`.
    `caveat` is called then too, and any text that it returns becomes a warning. Every edit returns a new program.
    `then` states a second program from this one's solved values, if the rule for new points comes from that.
    """

    objective: cp.Expression
    variables: Mapping[str, cp.Variable] = field(default_factory=dict)
    constraints: Mapping[str, cp.Constraint] = field(default_factory=dict)
    function: Function | None = None
    coef: Readout | None = None
    intercept: Readout = 0.0
    report: Mapping[str, Readout] = field(default_factory=dict)
    caveat: Callable[[], str | None] | None = None
    then: Callable[[Mapping[str, np.ndarray]], "Program"] | None = None
    _removed: frozenset[str] = field(default=frozenset(), repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.objective, cp.Expression) or not self.objective.is_scalar():
            raise FormulationError(
                "The objective must be a scalar cvxpy expression, which is minimised "
                f"(with no cp.Minimize around it), not {_kind(self.objective)}."
            )
        for what, named, kind in (
            ("variable", self.variables, cp.Expression),
            ("constraint", self.constraints, cp.Constraint),
        ):
            if not isinstance(named, Mapping):
                raise FormulationError(f"{what}s must be a dict from names to {what}s, not {_kind(named)}.")
            for name, value in named.items():
                if not isinstance(value, kind):
                    raise FormulationError(f"{name!r} must be one cvxpy {what}, not {_kind(value)}.")
        if self.function is not None:
            self._adopt(self.function)

    def _adopt(self, function: Function) -> None:
        if not isinstance(function, Function):
            raise FormulationError(f"function must come from task.gram.function(), not be {_kind(function)}.")
        parts = [self.objective, *self.constraints.values()]
        used = {variable.id for part in parts for variable in part.variables()}
        own = {name: variable for name, variable in function.variables.items() if variable.id in used}
        object.__setattr__(self, "variables", {**own, **self.variables})
        if self.coef is None:
            object.__setattr__(self, "coef", function.coef)
            if isinstance(self.intercept, float) and not self.intercept:
                object.__setattr__(self, "intercept", function.intercept)

    def subject_to(self, **constraints: cp.Constraint) -> "Program":
        """Add named constraints."""
        for name in constraints.keys() & self.constraints.keys():
            raise FormulationError(
                f"There is a constraint named {name!r} already. Choose another name, "
                f"or remove the old one first with without({name!r})."
            )
        return self.replace(constraints={**self.constraints, **constraints})

    def without(self, *names: str) -> "Program":
        """Remove constraints. The multiplier of one that was removed counts as 0."""
        for name in set(names) - self.constraints.keys():
            raise FormulationError(
                f"No constraint is named {name!r}. There are: {', '.join(self.constraints)}."
            )
        kept = {name: constraint for name, constraint in self.constraints.items() if name not in names}
        return self.replace(constraints=kept, _removed=self._removed | set(names))

    def plus(self, term: cp.Expression) -> "Program":
        """Add a term to the objective."""
        return self.replace(objective=self.objective + term)

    def replace(self, **parts: Any) -> "Program":
        """Exchange the objective, or any other part.

        A multiple of the objective has the same solution and larger multipliers. An intercept that is a
        `Multiplier` is scaled back, unless `coef` or `intercept` is exchanged in the same call.
        """
        if isinstance(self.intercept, Multiplier) and not parts.keys() & {"coef", "intercept"}:
            weight = _multiple_of(self.objective, parts.get("objective"))
            if weight > 0:
                parts["intercept"] = Multiplier(self.intercept.constraint, self.intercept.factor / weight)
        return dataclasses.replace(self, **parts)

    def _read(self, readout: Readout) -> np.ndarray:
        value: Any = readout
        if isinstance(readout, Multiplier):
            constraint = self.constraints.get(readout.constraint)
            if constraint is None and readout.constraint not in self._removed:
                raise FormulationError(
                    f"{readout} names no constraint. There are: {', '.join(self.constraints)}. "
                    "If it was dropped on purpose, drop it with without(), or set intercept=0."
                )
            value = 0.0 if constraint is None else constraint.dual_value
            value = None if value is None else readout.factor * np.asarray(value)
        elif isinstance(readout, cp.Expression):
            value = readout.value
        elif callable(readout):
            value = readout()
        if value is None:
            raise FormulationError(
                "coef, intercept or an entry of report has no value: it is missing, "
                "or uses a variable that is in neither the objective nor a constraint."
            )
        return np.array(value)

    def __str__(self) -> str:
        lines = [f"minimise    {self._show(self.objective)}"]
        for index, (name, constraint) in enumerate(self.constraints.items()):
            lines.append(f"{'' if index else 'subject to':12}{self._show(constraint)}   [{name}]")
        return "\n".join(lines)

    def _show(self, part: cp.Expression | cp.Constraint) -> str:
        return as_text(part, self.variables)


@dataclass(frozen=True, kw_only=True, eq=False)
class Alternation:
    """A biconvex statement: convex programs that take turns, each over its own block of variables.

    Each step gets the latest values of all variables by name, beginning with `start`, and states the
    *whole* objective with the other blocks fixed. The first step is the classifier's: it also runs
    last, and its `coef`, `intercept` and `report` count.
    """

    start: Mapping[str, np.ndarray]
    steps: Sequence[Callable[[Mapping[str, np.ndarray]], Program]]


def _multiple_of(old: cp.Expression, new: Any) -> float:
    """c if `new` is c times `old` plus further terms, and otherwise 0. Term by term, as cvxpy flattens sums."""
    terms = old.args if isinstance(old, AddExpression) else [old]
    ratios = [_weight_in(new, term) / weight for term in terms if (weight := _weight_in(old, term))]
    return ratios[0] if ratios and np.allclose(ratios, ratios[0], rtol=1e-12, atol=0) else 0.0


def _weight_in(expression: Any, term: cp.Expression) -> float:
    """The number by which sums and scalar products multiply this very term, and 0 if they do not hold it."""
    if expression is term:
        return 1.0
    if isinstance(expression, AddExpression):
        return sum(_weight_in(part, term) for part in expression.args)
    if isinstance(expression, cp.MulExpression | DivExpression):
        is_division = isinstance(expression, DivExpression)
        inner, factor = expression.args[:: -1 if expression.args[0].is_constant() else 1]
        if factor.is_constant() and factor.is_scalar() and factor.value:
            return _weight_in(inner, term) * float(np.asarray(factor.value).item()) ** (
                -1 if is_division else 1
            )
    return 0.0


def _kind(value: Any) -> str:
    shape = getattr(value, "shape", None)
    return f"a {type(value).__name__}" + (f" of shape {shape}" if shape else "")
