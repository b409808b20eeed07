"""The comparison of solvers."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.studies.comparison._exchange import export_problem, judge_solution
    from kreinopt.studies.comparison._results import StudyResults
    from kreinopt.studies.comparison._study import SolverStudy

__getattr__, __dir__ = lazy_exports(__name__)
