"""The search over one method's grid on a training matrix."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from kreinopt.errors import InputError
from kreinopt.estimators import KernelClassifier, KernelClassifierCV, KreinSVCCV
from kreinopt.formulations import Formulation
from kreinopt.model_selection._folds import Splits
from kreinopt.model_selection._methods import Method

_ROWS_FOR_SCALE = 1000
_WIDEST_SCALE = 1e100  # grids divide by up to the scale's cube


class Found(NamedTuple):
    model: Any
    params: dict[str, Any]
    score: float | None  # on the inner folds; None where there was nothing to choose

    def summary(self) -> dict[str, Any]:
        """What is worth telling of the model. A baseline may have no support and no solver."""
        solutions = getattr(self.model, "solutions_", [])
        return {
            "params": self.params,
            "support": len(self.model.support_) if hasattr(self.model, "support_") else None,
            "solvers": sorted({solution.solver for solution in solutions}),
            "certified": all(solution.status == "optimal" for solution in solutions),
        }


def scale_of(K: np.ndarray) -> float:
    """The mean of |k(x, x) + k(z, z) − 2 k(x, z)| / 2, which ignores an offset as the classifiers do.

    For a positive semi-definite K it is the variance in feature space. Unlike a trace, it is never negative.
    """
    step = -(-len(K) // _ROWS_FOR_SCALE)
    part = np.atleast_3d(K[::step, ::step])
    spreads = [
        np.abs(np.add.outer(matrix.diagonal(), matrix.diagonal()) / 2 - matrix).mean(dtype=np.float64)
        for matrix in np.moveaxis(part, -1, 0)
    ]
    scale = float(np.mean(spreads)) or 1.0
    if not 1 / _WIDEST_SCALE < scale < _WIDEST_SCALE:
        raise InputError(
            f"The similarities vary by about {scale:.0e}, which is outside {1 / _WIDEST_SCALE:.0e} to "
            f"{_WIDEST_SCALE:.0e}. Rescale them."
        )
    return scale


def search(
    method: Method,
    K: np.ndarray,
    y: np.ndarray,
    splits: Splits,
    scoring: Any,
    solving: Mapping[str, Any],
    **data: np.ndarray,
) -> Found:
    """Choose the method's parameters on these folds, and fit it to all of K."""
    if K.ndim == 3 and not method.takes_stack:
        found = search(method, K.mean(axis=2), y, splits, scoring, solving, **data)
        if not isinstance(method.model, Formulation):
            return found._replace(
                model=make_pipeline(FunctionTransformer(partial(np.mean, axis=2)), found.model)
            )
        # Scores are linear in the test block, so the mean moves into the coefficients.
        found.model.coef_ = np.repeat(found.model.coef_[:, :, None] / K.shape[2], K.shape[2], axis=2)
        return found
    scale = scale_of(K)
    grid = {
        name: [value / scale**power if power else value for value in values[: None if splits else 1]]
        for name, (values, power) in method.grid.items()
    }
    if len(ParameterGrid(grid)) == 1:
        params = ParameterGrid(grid)[0]
        return Found(
            _estimator(clone(method.model).set_params(**params), solving).fit(K, y, **data), params, None
        )
    folds = {"cv": splits, "scoring": scoring}
    if not isinstance(method.model, Formulation):
        best = GridSearchCV(_estimator(method.model, solving), grid, error_score="raise", **folds).fit(K, y)
        return Found(best.best_estimator_, best.best_params_, best.best_score_)
    model = (
        KernelClassifierCV(method.model, grid, **folds, **solving)
        if method.along_C is None
        else KreinSVCCV(grid["C"], **folds, **method.along_C, **solving)
    ).fit(K, y, **data)
    return Found(model, {name: model.best_params_[name] for name in grid}, model.best_score_)


def _estimator(model: Any, solving: Mapping[str, Any]) -> Any:
    if isinstance(model, Formulation):
        return KernelClassifier(model, **solving)
    # Another library's `solver` and `tol` mean something else.
    shared = solving if hasattr(model, "solver_options") else {"class_weight"} & solving.keys()
    return clone(model).set_params(**{name: solving[name] for name in shared if name in model.get_params()})
