"""A statement: an objective, named variables and constraints, and the rule for new points."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.program._alternation import Alternation
    from kreinopt.program._convex_concave import ConvexConcave
    from kreinopt.program._program import Multiplier, Program, Rule
    from kreinopt.program._task import Task
    from kreinopt.program.rule import rule_of, unread_weights

__all__ = ["Alternation", "ConvexConcave", "Multiplier", "Program", "Rule", "Task"]

__getattr__, __dir__ = lazy_exports(__name__)
