"""The arguments of `evaluate` and `tune`, checked once."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from kreinopt.errors import InputError, either, option
from kreinopt.io import Dataset, as_dataset, listing
from kreinopt.model_selection._methods import Method, method_of
from kreinopt.model_selection._scores import scorer_for
from kreinopt.model_selection.recipes import Progress, Recipe, listed, recipe_for
from kreinopt.solvers import DEFAULT_TOL, configure

_FEW_NAMES = 30


@dataclass(frozen=True, eq=False)
class Plan:
    """What to fit to which samples. `solving` goes to the estimators, and `data` runs along the samples."""

    dataset: Dataset
    recipe: Recipe
    methods: list[Method]
    scoring: Any
    solving: Mapping[str, Any]
    data: Mapping[str, np.ndarray]
    seed: int

    def take(self, rows: np.ndarray) -> Self:
        data = {name: values[rows] for name, values in self.data.items()}
        return replace(self, dataset=self.dataset.take(rows), data=data)

    def prepared(self, progress: Progress) -> Self:
        """After the slow work that serves every fold."""
        dataset = self.recipe.prepared(self.dataset, progress)
        self.recipe.check(dataset, symmetric=any(getattr(m.model, "symmetric", True) for m in self.methods))
        return replace(self, dataset=dataset)


def planned(
    X: Any,
    y: Any = None,
    *,
    method: Any = (),
    params: Mapping[str, Any] | None = None,
    data: Mapping[str, Any] | None = None,
    scoring: Any = "accuracy",
    balanced: bool = False,
    solver: Any = "auto",
    tol: float = DEFAULT_TOL,
    max_iter: int | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    **kernel: Any,
) -> Plan:
    configure(solver, tol, max_iter, time_limit, None)  # refuses before the long work
    solving = {"solver": solver, "tol": tol, "max_iter": max_iter, "time_limit": time_limit}
    solving |= {"class_weight": "balanced"} if balanced else {}
    dataset = as_dataset(X, y)
    recipe = recipe_for(dataset, **kernel)
    _require_classes(dataset.y)
    entries = method if isinstance(method, list | tuple) else [method]
    methods = _methods(entries or ["askf" if dataset.kind == "stack" else "krein"], params or {})
    columns = _sample_data(data or {}, methods, len(dataset))
    return Plan(dataset, recipe, methods, scorer_for(scoring, dataset), solving, columns, seed)


def _require_classes(y: np.ndarray) -> None:
    classes = np.unique(y)
    if len(classes) < 2:
        raise InputError(f"A classifier needs at least two classes, and there is only {listing(classes)}.")
    if y.dtype.kind == "f" or len(classes) == len(y) > _FEW_NAMES:
        raise InputError(
            f"The labels look like names or measurements, not classes: {listing(classes, 4)}. "
            "Choose their column or variable with " + option("labels_key") + "."
        )


def _methods(entries: Any, params: Mapping[str, Any]) -> list[Method]:
    methods = list(map(method_of, entries))
    names, known = [method.name for method in methods], {name for m in methods for name in m.parameters}
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"The method {repeated[0]} is named twice.")
    given, source = {name: listed(values) for name, values in params.items()}, either("params", "--set")
    for name, values in given.items():
        if name not in known:
            choices = ", ".join(sorted(known)) or "none"
            raise InputError(
                source + f": {name!r} is no parameter of {' or '.join(names)}. Choose from: {choices}."
            )
        if not values:
            raise InputError(source + f" gives no value for {name}.")
    return [method.with_values(given) for method in methods]


def _sample_data(data: Mapping[str, Any], methods: list[Method], n: int) -> dict[str, np.ndarray]:
    wanted = {name: method.name for method in methods for name in method.sample_data}
    for name in sorted(wanted.keys() - data.keys()):
        how = either(f"data={{{name!r}: ...}}", f"--data {name}=FILE")
        raise InputError(f"{wanted[name]} needs per-sample data: give " + how + ".")
    for name, values in data.items():
        if name not in wanted:
            raise InputError(
                option("data") + f" gives {name!r}, which no formulation lists in its sample_data."
            )
        if len(values) != n:
            raise InputError(f"The data {name!r} has {len(values)} values for {n} samples.")
    return {name: np.asarray(values) for name, values in data.items()}
