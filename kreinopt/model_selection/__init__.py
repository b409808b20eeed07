"""Named methods and kernels with their grids, tuning, and nested evaluation: what the command line runs."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.model_selection._evaluation import Evaluation, evaluate
    from kreinopt.model_selection._folds import DEFAULT_FOLDS, outer_splits
    from kreinopt.model_selection._inspection import inspect, similarities
    from kreinopt.model_selection._methods import METHODS, Axis, Method, method_of
    from kreinopt.model_selection._plan import Plan, planned
    from kreinopt.model_selection._prediction import predictions, read_for
    from kreinopt.model_selection._scores import graded_score, graded_scorer
    from kreinopt.model_selection._training import Training, Tuned, tune
    from kreinopt.model_selection.recipes import Progress

__all__ = ["Axis", "Evaluation", "Method", "Tuned", "evaluate", "inspect", "similarities", "tune"]

__getattr__, __dir__ = lazy_exports(__name__)
