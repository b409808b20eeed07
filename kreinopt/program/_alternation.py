"""A biconvex statement: convex programs that take turns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np

from kreinopt.errors import FormulationError
from kreinopt.program._program import Program

Blocks = Mapping[str, cp.Expression]
Step = Callable[[Mapping[str, np.ndarray]], Program]


@dataclass(frozen=True, kw_only=True, eq=False)
class Alternation:
    """A biconvex statement: convex programs that take turns, each over its own block of variables.

    Each step gets the latest values of all variables by name, beginning with `start`, and states the
    *whole* objective with the other blocks fixed. The first step is the classifier's: it also runs
    last, and its `coef`, `intercept` and `report` count.

    A step makes its variables anew each round, so an edit is a function of all blocks by name, such as
    `lambda x: cp.sum(x["alpha"]) <= 20`. It gets a step's own block as variables and the others as constants.
    """

    start: Mapping[str, np.ndarray]
    steps: Sequence[Step]

    def plus(self, term: Callable[[Blocks], cp.Expression]) -> "Alternation":
        """Add a term to the objective of every step."""
        _require_function(term, "plus", 'cp.sum_squares(x["alpha"])')
        return self._edited(lambda program, blocks: program.plus(term(blocks)))

    def subject_to(self, **constraints: Callable[[Blocks], cp.Constraint]) -> "Alternation":
        """Add named constraints, each to the steps whose variables it holds."""
        for constraint in constraints.values():
            _require_function(constraint, "subject_to", 'cp.sum(x["alpha"]) <= 20')

        def edit(program: Program, blocks: Blocks) -> Program:
            made = {name: constraint(blocks) for name, constraint in constraints.items()}
            idle = [name for name, c in made.items() if isinstance(c, cp.Constraint) and not c.variables()]
            return program.subject_to(**{name: c for name, c in made.items() if name not in idle})

        return self._edited(edit)

    def without(self, *names: str) -> "Alternation":
        """Remove constraints from the steps that have them."""
        seen: dict[int, set[str]] = {}

        def drop(index: int, step: Step) -> Step:
            def edited(state: Mapping[str, np.ndarray]) -> Program:
                program = step(state)
                seen[index] = set(program.constraints)
                elsewhere = set().union(*seen.values()) if len(seen) == len(self.steps) else set(names)
                return program.without(
                    *(name for name in names if name in seen[index] or name not in elsewhere)
                )

            return edited

        return replace(self, steps=[drop(index, step) for index, step in enumerate(self.steps)])

    def _edited(self, edit: Callable[[Program, Blocks], Program]) -> "Alternation":
        def wrapped(step: Step) -> Step:
            def edited(state: Mapping[str, np.ndarray]) -> Program:
                program = step(state)
                constants = {name: cp.Constant(value) for name, value in state.items()}
                return edit(program, _Named({**constants, **program.variables}))

            return edited

        return replace(self, steps=[wrapped(step) for step in self.steps])


class _Named(dict[str, Any]):
    def __missing__(self, name: str) -> Any:
        raise FormulationError(
            f"An edit of the alternation uses {name!r}, and this step knows only {', '.join(self)}. "
            "A variable of a later step needs a value in start."
        )


def _require_function(given: Any, method: str, example: str) -> None:
    if isinstance(given, cp.Expression) or not callable(given):
        raise FormulationError(
            f"An alternation makes its variables anew each round, so {method} takes a function of them by name, "
            f"such as lambda x: {example}."
        )
