"""A statement: an objective, named variables and constraints, and the rule for new points."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.program._program import Alternation, Multiplier, Program
    from kreinopt.program._task import Task

__all__ = ["Alternation", "Multiplier", "Program", "Task"]

__getattr__, __dir__ = lazy_exports(__name__)
