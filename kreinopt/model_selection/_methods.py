"""The methods that the command line names, their grids, and the search over one on a training matrix."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, ParameterGrid, StratifiedKFold

from kreinopt import baselines, formulations
from kreinopt.errors import InputError
from kreinopt.estimators import KernelClassifier, KernelClassifierCV, KreinSVCCV
from kreinopt.formulations import Formulation

Splits = list[tuple[np.ndarray, np.ndarray]]

_FEW_SAMPLES = 400  # up to here five inner folds are cheap, and three would be noisy
_ROWS_FOR_SCALE = 1000
_WIDEST_SCALE = 1e100  # grids divide by up to the scale's cube


class Axis(NamedTuple):
    """Values for a matrix of unit scale. Divided by s**power, they give the same classifier on s times it.

    A tie goes to the earlier value, so the most usual one is first.
    """

    values: Sequence[Any]
    power: int = 0


@dataclass(frozen=True)
class Tuning:
    """What all searches share. `solving` holds arguments of the estimators, such as solver and tol."""

    solving: Mapping[str, Any] = field(default_factory=dict)
    scoring: Any = "accuracy"
    seed: int = 0


@dataclass(frozen=True)
class Method:
    """`model` is a formulation or a baseline. `along_C` are the arguments that make a KreinSVCCV of it."""

    name: str
    model: Any
    grid: Mapping[str, Axis]
    along_C: Mapping[str, Any] | None = None
    inner_folds: int | None = None  # set low for a method that solves many problems a fit

    @property
    def takes_stack(self) -> bool:
        return getattr(self.model, "takes_stack", True)

    @property
    def symmetric(self) -> bool:
        return getattr(self.model, "symmetric", True)

    @property
    def sample_data(self) -> tuple[str, ...]:
        return getattr(self.model, "sample_data", ())

    @property
    def parameters(self) -> set[str]:
        """Those of the method itself, without a baseline's arguments about solving."""
        shared = () if isinstance(self.model, Formulation) else KernelClassifier().get_params()
        return set(self.model.get_params()).difference(shared)

    def with_values(self, given: Mapping[str, Sequence[Any]]) -> "Method":
        """The method with the user's values, taken as they are, for those parameters that it has."""
        own = {name: Axis(values) for name, values in given.items() if name in self.parameters}
        return replace(self, grid={**self.grid, **own})


_CS = (10.0, 1.0, 100.0, 0.1, 1000.0)
_FUSION_CS = Axis((1.0, 10.0, 0.1), 1)


def _built_in() -> list[Method]:
    f, C = formulations, {"C": Axis(_CS, 1)}
    # As γ falls towards C the spectrum collapses, which takes ten times the rounds and scores worse.
    askf = {"C": _FUSION_CS, "beta": Axis((1.0,), 2), "gamma": Axis((100.0,), 2)}
    return [
        Method("krein", f.KreinDual(), C, {}),
        Method("sparse", f.SparseKreinDual(), C, {"sparse": True}),
        Method("clip", f.ClipDual(), C, {"spectrum": "clip"}),
        Method("shift", f.ShiftDual(), C, {"spectrum": "shift"}),
        Method(
            "square", f.SquareDual(), {"C": Axis((1.0, 0.1, 10.0, 0.01, 100.0), 2)}, {"spectrum": "square"}
        ),
        Method("lp", f.LPSVM(), {"C": Axis((1.0, 10.0, 0.1, 100.0), 1)}),
        Method("askf", f.ASKF(), askf, inner_folds=3),
        Method("askf-static", f.StaticASKF(), C),
        Method("askf-minmax", f.MinMaxASKF(), {"C": _FUSION_CS, "gamma": Axis((1.0,), 3)}, inner_folds=3),
        Method("nn", baselines.NearestNeighbour(), {}),
        Method("averagemkl", baselines.AverageMKL(), C),
        Method("easymkl", baselines.EasyMKL(), {"C": _FUSION_CS, "lam": Axis((0.1, 0.9))}, inner_folds=3),
        Method("simplemkl", baselines.SimpleMKL(), {"C": _FUSION_CS}, inner_folds=3),
    ]


def method_named(name: str) -> Method:
    def plain(word: str) -> str:
        return "".join(filter(str.isalnum, word.lower()))

    methods = _built_in()
    for method in methods:
        if plain(name) in (plain(method.name), plain(type(method.model).__name__)):
            return method
    raise InputError(f"Unknown method {name!r}. Choose from: {', '.join(method.name for method in methods)}.")


def method_of(formulation: Formulation) -> Method:
    """A user's statement, searched as the method that it edits. Beside C, a default of its own is kept."""
    name, fields = type(formulation).__name__, formulation.get_params()
    by_class = {type(method.model): method for method in _built_in()}
    parent = next((by_class[kind] for kind in type(formulation).__mro__ if kind in by_class), None)
    if parent is None:
        return Method(name, formulation, {"C": Axis(_CS, 1)} if "C" in fields else {})
    usual = parent.model.get_params()
    grid = {key: axis for key, axis in parent.grid.items() if key == "C" or fields[key] == usual[key]}
    return Method(name, formulation, grid, inner_folds=parent.inner_folds)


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
    return float(np.mean(spreads)) or 1.0


def inner_splits(y: np.ndarray, seed: int, n_folds: int | None = None) -> Splits:
    """Stratified folds of the training samples. The only sample of a class is never held out."""
    _, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    rows = np.flatnonzero(counts[codes] > 1)
    if not rows.size:
        return []
    n_folds = min(n_folds or (5 if len(y) <= _FEW_SAMPLES else 3), counts[counts > 1].min())
    folds = StratifiedKFold(n_folds, shuffle=True, random_state=seed).split(rows, codes[rows])
    return [(np.setdiff1d(np.arange(len(y)), rows[test]), rows[test]) for _, test in folds]


class Tuned(NamedTuple):
    model: Any
    params: dict[str, Any]
    score: float | None  # on the inner folds; None where there was nothing to choose


def tune(
    method: Method,
    K: np.ndarray,
    y: np.ndarray,
    splits: Splits,
    tuning: Tuning,
    data: Mapping[str, np.ndarray],
) -> Tuned:
    """Choose the method's parameters on these folds, and fit it to all of K."""
    if K.ndim == 3 and not method.takes_stack:
        tuned = tune(method, K.mean(axis=2), y, splits, tuning, data)
        # Scores are linear in the test block, so the mean moves into the coefficients.
        tuned.model.coef_ = np.repeat(tuned.model.coef_[:, :, None] / K.shape[2], K.shape[2], axis=2)
        return tuned
    scale = scale_of(K)
    if not 1 / _WIDEST_SCALE < scale < _WIDEST_SCALE:
        raise InputError(
            f"The similarities vary by about {scale:.0e}, which is outside {1 / _WIDEST_SCALE:.0e} to "
            f"{_WIDEST_SCALE:.0e}. Rescale them."
        )
    grid = {
        name: [value / scale**power if power else value for value in values[: None if splits else 1]]
        for name, (values, power) in method.grid.items()
    }
    data = {name: data[name] for name in method.sample_data}
    search = {"cv": splits, "scoring": tuning.scoring}
    if len(ParameterGrid(grid)) == 1:
        params = ParameterGrid(grid)[0]
        return Tuned(
            _estimator(clone(method.model).set_params(**params), tuning).fit(K, y, **data), params, None
        )
    if not isinstance(method.model, Formulation):
        found = GridSearchCV(_estimator(method.model, tuning), grid, error_score="raise", **search).fit(K, y)
        return Tuned(found.best_estimator_, found.best_params_, found.best_score_)
    model = (
        KernelClassifierCV(method.model, grid, **search, **tuning.solving)
        if method.along_C is None
        else KreinSVCCV(grid["C"], **search, **method.along_C, **tuning.solving)
    )
    model.fit(K, y, **data)
    return Tuned(model, {name: model.best_params_[name] for name in grid}, model.best_score_)


def _estimator(model: Any, tuning: Tuning) -> Any:
    if isinstance(model, Formulation):
        return KernelClassifier(model, **tuning.solving)
    taken = tuning.solving.keys() & model.get_params().keys()
    return clone(model).set_params(**{name: tuning.solving[name] for name in taken})
