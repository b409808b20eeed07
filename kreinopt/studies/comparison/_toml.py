"""The tables of a solver study's TOML file."""

from pathlib import Path
from typing import Any

from kreinopt.errors import InputError
from kreinopt.formulations import Formulation
from kreinopt.kernels import DoubleCenterer
from kreinopt.studies.comparison._entries import formulation
from kreinopt.studies.data import StudyData, resolved, source_of
from kreinopt.studies.settings import Table, made, require_known, value_of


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
    for key in table.keys() & {"test", "test_labels", "groups"}:
        raise InputError(f"{key} is for a benchmark. A solver study holds out its own test rows.")
    if "source" in table:
        return source_of(resolved(table, folder), ())
    dataset = source_of(resolved(table, folder), ["unlabelled"])
    if not dataset.is_pairwise:
        raise InputError(f"The files hold {dataset.kind}. Make their matrix first, with `kreinopt kernel`.")
    kernel = DoubleCenterer() if table.get("dissimilarity") or dataset.distances else "precomputed"
    return StudyData(dataset.data, dataset.y, kernel=kernel, unlabelled=table.get("unlabelled"))


READERS = {"formulations": _formulation, "data": _data, "solvers": _solver}
