"""The tables of a solver study's TOML file."""

from dataclasses import fields
from pathlib import Path
from typing import Any

from kreinopt.errors import InputError
from kreinopt.formulations import Formulation
from kreinopt.io import ReadOptions, read_dataset
from kreinopt.kernels import DoubleCenterer
from kreinopt.studies.comparison._data import StudyData
from kreinopt.studies.comparison._entries import formulation
from kreinopt.studies.settings import Table, listed, made, require_known, value_of

_READ_KEYS = tuple(option.name for option in fields(ReadOptions))


def _formulation(table: Table, folder: Path) -> Formulation:
    require_known(table, ("statement", "parameters"), "key")
    statement, parameters = value_of(table, "statement", str), value_of(table, "parameters", dict, {})
    if ":" in statement:
        return made(statement, table, folder)
    known = formulation(statement)
    require_known(parameters, known.get_params(), "parameter")
    return known.set_params(**parameters)


def _solver(table: Table, folder: Path) -> Table:
    require_known(table, ("solver", "parameters", "options", "max_iter"), "key")
    if ":" not in (solver := value_of(table, "solver", str)):
        return table
    backend = made(solver, table, folder)
    table.pop("parameters", None)
    return {**table, "solver": backend}


def _data(table: Table, folder: Path) -> Any:
    if "source" in table:
        require_known(table, ("source", "parameters"), "key")
        source = value_of(table, "source", str)
        if ":" in source:
            return made(source, table, folder)
        require_known(table, ["source"], "key")
        return source
    require_known(table, ("files", "labels", "source", *_READ_KEYS), "key")
    if "files" not in table:
        raise InputError("It needs `files` or a `source`.")
    paths = [folder / Path(str(name)).expanduser() for name in listed(table.pop("files"), "files")]
    labels = folder / Path(str(table.pop("labels"))).expanduser() if "labels" in table else None
    dataset = read_dataset(paths, labels=labels, **table)
    if dataset.kind not in ("matrix", "stack"):
        raise InputError(f"The files hold {dataset.kind}. Make their matrix first, with `kreinopt kernel`.")
    if dataset.labels is None:
        raise InputError("The files hold no labels. Name a file of them with `labels`.")
    kernel = DoubleCenterer() if table.get("dissimilarity") else "precomputed"
    return StudyData(dataset.data, dataset.labels, kernel=kernel)


READERS = {"formulations": _formulation, "data": _data, "solvers": _solver}
