"""The methods by name, each with a grid that suits a matrix of any scale."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import ParameterGrid

from kreinopt import baselines
from kreinopt import formulations as f
from kreinopt.errors import InputError
from kreinopt.estimators import KernelClassifier


class Axis(NamedTuple):
    """Values for a matrix of unit scale. Divided by s**power, they give the same model on s times it.

    A tie goes to the earlier value, so the most usual one is first.
    """

    values: Sequence[Any]
    power: int = 0


@dataclass(frozen=True)
class Method:
    """A formulation, or a scikit-learn estimator of a precomputed kernel, and the parameters to search.

    `along_C` are the arguments that make a KreinSVCCV of it. Set `inner_folds` low for a slow method.
    """

    name: str
    model: Any
    grid: Mapping[str, Axis] = field(default_factory=dict)
    along_C: Mapping[str, Any] | None = field(default=None, kw_only=True)
    inner_folds: int | None = field(default=None, kw_only=True)

    @property
    def takes_stack(self) -> bool:
        return getattr(self.model, "takes_stack", type(self.model).__module__.startswith("kreinopt."))

    @property
    def sample_data(self) -> tuple[str, ...]:
        return getattr(self.model, "sample_data", ())

    @property
    def parameters(self) -> set[str]:
        """Those of the method itself, without an estimator's arguments about solving."""
        shared = () if isinstance(self.model, f.Formulation) else KernelClassifier().get_params()
        return set(self.model.get_params()).difference(shared)

    def with_values(self, given: Mapping[str, Sequence[Any]]) -> "Method":
        """The method with the user's values, taken as they are, for those parameters that it has."""
        grid = {**self.grid, **{name: Axis(given[name]) for name in given if name in self.parameters}}
        if isinstance(self.model, f.Formulation):
            for params in ParameterGrid({name: axis.values for name, axis in grid.items()}):
                clone(self.model).set_params(**params).check_parameters()
        return replace(self, grid=grid)


_C = {"C": Axis((10.0, 1.0, 100.0, 0.1, 1000.0), 1)}
_FUSION_C = {"C": Axis((1.0, 10.0, 0.1), 1)}
METHODS = [
    Method("krein", f.KreinDual(), _C, along_C={}),
    Method("sparse", f.SparseKreinDual(), _C, along_C={"sparse": True}),
    Method("clip", f.ClipDual(), _C, along_C={"spectrum": "clip"}),
    Method("shift", f.ShiftDual(), _C, along_C={"spectrum": "shift"}),
    Method(
        "square",
        f.SquareDual(),
        {"C": Axis((1.0, 0.1, 10.0, 0.01, 100.0), 2)},
        along_C={"spectrum": "square"},
    ),
    Method("lp", f.LPSVM(), {"C": Axis((1.0, 10.0, 0.1, 100.0), 1)}),
    # As γ falls towards C the spectrum collapses, which takes ten times the rounds and scores worse.
    Method(
        "askf", f.ASKF(), {**_FUSION_C, "beta": Axis((1.0,), 2), "gamma": Axis((100.0,), 2)}, inner_folds=3
    ),
    Method("askf-static", f.StaticASKF(), _C),
    Method("askf-minmax", f.MinMaxASKF(), {**_FUSION_C, "gamma": Axis((1.0,), 3)}, inner_folds=3),
    Method("nn", baselines.NearestNeighbour()),
    Method("averagemkl", baselines.AverageMKL(), _C),
    Method("easymkl", baselines.EasyMKL(), {**_FUSION_C, "lam": Axis((0.1, 0.9))}, inner_folds=3),
    Method("simplemkl", baselines.SimpleMKL(), _FUSION_C, inner_folds=3),
]


def method_of(entry: Any) -> Method:
    """From a name, a formulation or an estimator, which is used with the parameters that it has."""
    if isinstance(entry, Method):
        return entry
    if isinstance(entry, str):
        for method in METHODS:
            if _plain(entry) in (_plain(method.name), _plain(type(method.model).__name__)):
                return method
        raise InputError(f"Unknown method {entry!r}. Choose from: {', '.join(m.name for m in METHODS)}.")
    if isinstance(entry, f.Formulation):
        return _as_its_parent(entry)
    if not isinstance(entry, BaseEstimator):
        raise InputError(
            f"A method is a name, or an instance of a Formulation or an estimator, not {entry!r}."
        )
    return Method(type(entry).__name__, entry)


def _plain(word: str) -> str:
    return "".join(filter(str.isalnum, word.lower()))


def _as_its_parent(formulation: f.Formulation) -> Method:
    """A user's statement, searched as the method that it edits. Beside C, a default of its own is kept."""
    name, fields = type(formulation).__name__, formulation.get_params()
    by_class = {type(method.model): method for method in METHODS}
    parent = next((by_class[kind] for kind in type(formulation).__mro__ if kind in by_class), None)
    if parent is None:
        return Method(name, formulation, _C if "C" in fields else {})
    usual = parent.model.get_params()
    grid = {key: axis for key, axis in parent.grid.items() if key == "C" or fields[key] == usual[key]}
    return Method(name, formulation, grid, inner_folds=parent.inner_folds)
