"""Named methods and kernels with their grids, tuning, and nested evaluation: what the command line runs."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.model_selection._evaluation import (
        Evaluation,
        evaluate,
        indefiniteness_of,
        score_baseline,
        score_method,
    )
    from kreinopt.model_selection._folds import DEFAULT_FOLDS, outer_splits
    from kreinopt.model_selection._inspection import inspect, similarities
    from kreinopt.model_selection._methods import METHODS, REGRESSIONS, Axis, Method, method_of
    from kreinopt.model_selection._plan import Plan, one_or_many, option_names, planned
    from kreinopt.model_selection._prediction import predictions, read_for
    from kreinopt.model_selection._reasons import Explanation, explain
    from kreinopt.model_selection._scores import graded_score, graded_scorer
    from kreinopt.model_selection._training import Training, Tuned, tune
    from kreinopt.model_selection.recipes import Progress, Recipe, silently

__all__ = [
    "Axis",
    "Evaluation",
    "Explanation",
    "Method",
    "Tuned",
    "evaluate",
    "explain",
    "inspect",
    "similarities",
    "tune",
]

__getattr__, __dir__ = lazy_exports(__name__)
