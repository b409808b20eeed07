"""From the options of `evaluate` and `fit` to the data and the plan of what to fit to it."""

import ast
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import make_scorer
from sklearn.model_selection import ParameterGrid

from kreinopt.cli._datasets import kernel_settings, read_options, require_applicable, words
from kreinopt.cli._formulations import file_and_class, load_formulation
from kreinopt.cli._options import FileOptions, KernelOptions, MatrixOptions, MethodOptions, Scoring
from kreinopt.errors import InputError
from kreinopt.formulations import Formulation
from kreinopt.io import (
    JOINT,
    Dataset,
    ReadOptions,
    decimal_mark,
    is_number,
    load_labels,
    load_training,
    to_numbers,
)
from kreinopt.model_selection import (
    Method,
    Plan,
    Tuning,
    graded_scorer,
    mean_recall,
    method_named,
    method_of,
    require_labels,
)
from kreinopt.solvers import DEFAULT_TOL, configure


def load_plan(
    inputs: Sequence[Path],
    labels: Path | None,
    options: MethodOptions,
    matrices: MatrixOptions,
    kernels: KernelOptions,
    files: FileOptions,
) -> tuple[Dataset, Plan]:
    settings, solving = kernel_settings(matrices, kernels), _solving(options)
    methods = [method_named(name) for text in options.method or () for name in words(text)]
    methods += [method_of(load_formulation(text)) for text in options.formulation or ()]
    reading = read_options(files, inputs, labels, settings.dissimilarity)
    dataset = load_training(inputs, labels=labels, options=reading)
    require_applicable(settings, dataset)
    methods = methods or [method_named("askf" if dataset.kind == "stack" else "krein")]
    names = [method.name for method in methods]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"The method {repeated[0]} is named twice.")
    tuning = Tuning(solving, _scorer(options.scoring, dataset), options.seed)
    data = _sample_data(_pairs("--data", "NAME=FILE", options.data), methods, dataset, reading)
    return dataset, Plan(_with_values(methods, options.values), settings, tuning, data)


def method_files(options: MethodOptions) -> list[Path]:
    """The files that --formulation and --data name."""
    data = _pairs("--data", "NAME=FILE", options.data)
    return [*(file_and_class(text)[0] for text in options.formulation or ()), *map(Path, data.values())]


def _solving(options: MethodOptions) -> dict[str, Any]:
    tol = DEFAULT_TOL if options.tol is None else options.tol
    configure(options.solver, tol, options.max_iter, options.time_limit, None)  # refuses before the long work
    given = {name: getattr(options, name) for name in ("solver", "tol", "max_iter", "time_limit")}
    given["class_weight"] = "balanced" if options.balanced else None
    return {name: value for name, value in given.items() if value is not None}


def _scorer(scoring: Scoring, dataset: Dataset) -> Any:
    n_classes = len(np.unique(require_labels(dataset)))
    if scoring is Scoring.auc:
        if n_classes != 2:
            raise InputError(f"--scoring auc needs two classes, and there are {n_classes}.")
        return "roc_auc"
    if scoring is Scoring.graded:
        if not dataset.parents:
            raise InputError("--scoring graded needs a .cla file in which classes have parents.")
        return graded_scorer(dataset.parents)
    return make_scorer(mean_recall) if scoring is Scoring.balanced_accuracy else scoring.value


def _pairs(flag: str, form: str, texts: Sequence[str] | None) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts or ():
        name, _, value = map(str.strip, text.partition("="))
        if not (name and value):
            raise InputError(f"{flag} takes {form}, not {text!r}.")
        if name in pairs:
            raise InputError(f"{flag} gives {name} twice.")
        pairs[name] = value
    return pairs


def _values(text: str) -> list[Any]:
    """Python literals, or else words, between commas."""
    try:
        return ast.literal_eval(f"[{text}]")
    except (ValueError, SyntaxError, TypeError):
        if "," in text:
            return [value for word in words(text) for value in _values(word)]
        return [{"true": True, "false": False, "none": None}.get(text.lower(), text)]


def _with_values(methods: list[Method], texts: Sequence[str] | None) -> list[Method]:
    given = {name: _values(text) for name, text in _pairs("--set", "NAME=VALUES", texts).items()}
    known = {name for method in methods for name in method.parameters}
    for name, values in given.items():
        if name not in known:
            owners = " or ".join(method.name for method in methods)
            raise InputError(
                f"--set: {name!r} is no parameter of {owners}. Choose from: {', '.join(sorted(known)) or 'none'}."
            )
        if not values:
            raise InputError(f"--set gives no value for {name}.")
    methods = [method.with_values(given) for method in methods]
    for method in methods:
        if isinstance(method.model, Formulation):
            for params in ParameterGrid({name: axis.values for name, axis in method.grid.items()}):
                clone(method.model).set_params(**params).check_parameters()
    return methods


def _sample_data(
    files: dict[str, str], methods: list[Method], dataset: Dataset, reading: ReadOptions
) -> dict[str, np.ndarray]:
    wanted = {name: method.name for method in methods for name in method.sample_data}
    if missing := sorted(wanted.keys() - files.keys()):
        raise InputError(f"{wanted[missing[0]]} needs per-sample data: give --data {missing[0]}=FILE.")
    if unused := sorted(files.keys() - wanted.keys()):
        raise InputError(f"--data gives {unused[0]!r}, which no formulation lists in its sample_data.")
    return {name: _column(name, Path(path), dataset, reading) for name, path in files.items()}


def _column(name: str, path: Path, dataset: Dataset, reading: ReadOptions) -> np.ndarray:
    """The file's column or variable of this name, or else its only one. It is read as labels are."""
    try:
        _, values = load_labels(path, dataset.names, len(dataset), name, reading.max_bytes)
    except InputError as first:
        try:
            _, values = load_labels(path, dataset.names, len(dataset), None, reading.max_bytes)
        except InputError as second:
            raise InputError(f"--data {name}: {first if 'labels_key' in str(second) else second}") from None
    if values.dtype.kind != "U" or not any(
        is_number(cell) and not cell.isdecimal() for cell in values.tolist()
    ):
        return values
    text = JOINT.join(values)
    numbers = to_numbers(text, reading.decimal or decimal_mark(enumerate(values.tolist(), 1), ","))
    if (bad := np.flatnonzero(~np.isfinite(numbers))).size:
        sample = repr(dataset.names[bad[0]]) if dataset.names else bad[0] + 1
        raise InputError(
            f"--data {name}: {path}: sample {sample} has {values[bad[0]].item()!r}, which is no number"
        )
    return numbers
