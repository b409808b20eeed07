"""Sequences of convex problems."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.solvers.outer._alternation import alternate
    from kreinopt.solvers.outer._convex_concave import first_program, linearised
    from kreinopt.solvers.outer._largest import Largest
    from kreinopt.solvers.outer._sequence import declines, solve_in_sequence
    from kreinopt.solvers.outer._steps import Solved, Steps

__getattr__, __dir__ = lazy_exports(__name__)
