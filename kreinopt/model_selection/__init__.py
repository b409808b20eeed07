"""Named methods and kernels with their grids, and nested evaluation."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.model_selection._evaluation import (
        DEFAULT_FOLDS,
        describe,
        evaluate,
        mean_recall,
        outer_splits,
        scores_of,
    )
    from kreinopt.model_selection._graded import graded_score, graded_scorer
    from kreinopt.model_selection._kernels import (
        DEGREE,
        KernelSettings,
        Progress,
        needs_degrees,
        plain_kernel,
        with_degrees,
        with_reeb_graphs,
    )
    from kreinopt.model_selection._methods import Method, Tuning, method_named, method_of
    from kreinopt.model_selection._selection import (
        Plan,
        asymmetry,
        centerer,
        fit_method,
        require_labels,
        training_rows,
    )

__getattr__, __dir__ = lazy_exports(__name__)
