"""A study's TOML file, as the arguments of `SolverStudy`."""

import os
import sys
import tomllib
from collections.abc import Callable
from dataclasses import fields
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from kreinopt.errors import InputError
from kreinopt.formulations import Formulation
from kreinopt.io import ReadOptions, load_training, open_text, reading
from kreinopt.kernels import DoubleCenterer
from kreinopt.studies.comparison._data import StudyData
from kreinopt.studies.comparison._entries import about, distinct, formulation, listed, require_known

_MOST_BYTES = 2**20
_PLAIN_KEYS = ("name", "sizes", "Cs", "presets", "repeats", "deadline", "threads", "memory_limit", "seed")
_READ_KEYS = tuple(option.name for option in fields(ReadOptions))

Table = dict[str, Any]


def read_settings(path: str | os.PathLike[str]) -> Table:
    file = Path(path)
    with reading(file), open_text(file, _MOST_BYTES) as text:
        try:
            settings = tomllib.loads(text.read())
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"it is not valid TOML: {error}") from None
    readers = {"formulations": _formulation, "data": _data, "solvers": _solver}
    with about(str(file)):
        require_known(settings, [*readers, *_PLAIN_KEYS], "key")
        for key in ("formulations", "data"):
            if key not in settings:
                raise InputError(f"The key {key!r} is missing.")
        for key, read in readers.items():
            if key in settings:
                settings[key] = _entries(settings[key], key, read, file.parent)
    return {"name": file.stem, **settings}


def _entries(given: Any, what: str, read: Callable[[Table, Path], Any], folder: Path) -> Table:
    """Each entry is a name, or a table with a `name`."""
    pairs = []
    for number, entry in enumerate(listed(given, what), 1):
        if isinstance(entry, str):
            pairs.append((entry, entry))
        elif isinstance(entry, dict) and isinstance(name := entry.pop("name", None), str):
            with about(f"In {what}, {name!r}"):
                if misplaced := sorted(entry.keys() & {*_PLAIN_KEYS, "formulations", "data", "solvers"}):
                    raise InputError(
                        f"{misplaced[0]!r} is a key of the whole study: put it above every table."
                    )
                pairs.append((name, read(entry, folder)))
        else:
            raise InputError(f"Entry {number} of {what} must be a name, or a table that has a `name`.")
    distinct([name for name, _ in pairs], what)
    return dict(pairs)


def _value(table: Table, key: str, kind: type, default: Any = None) -> Any:
    if key not in table and default is None:
        raise InputError(f"The key {key!r} is missing.")
    if not isinstance(value := table.get(key, default), kind):
        raise InputError(f"{key} must be {'text' if kind is str else 'a table'}, not {value!r}.")
    return value


def _formulation(table: Table, folder: Path) -> Formulation:
    require_known(table, ("statement", "parameters"), "key")
    statement, parameters = _value(table, "statement", str), _value(table, "parameters", dict, {})
    if ":" in statement:
        return _made(statement, parameters, folder)
    known = formulation(statement)
    require_known(parameters, known.get_params(), "parameter")
    return known.set_params(**parameters)


def _solver(table: Table, folder: Path) -> Table:
    require_known(table, ("solver", "parameters", "options", "max_iter"), "key")
    if ":" not in (solver := _value(table, "solver", str)):
        return table
    backend = _made(solver, _value(table, "parameters", dict, {}), folder)
    table.pop("parameters", None)
    return {**table, "solver": backend}


def _data(table: Table, folder: Path) -> Any:
    if "source" in table:
        require_known(table, ("source", "parameters"), "key")
        source = _value(table, "source", str)
        if ":" in source:
            return _made(source, _value(table, "parameters", dict, {}), folder)
        require_known(table, ["source"], "key")
        return source
    require_known(table, ("files", "labels", "source", *_READ_KEYS), "key")
    if "files" not in table:
        raise InputError("It needs `files` or a `source`.")
    paths = [folder / Path(str(name)).expanduser() for name in listed(table.pop("files"), "files")]
    labels = folder / Path(str(table.pop("labels"))).expanduser() if "labels" in table else None
    kinds = {"header": bool, "row_names": bool, "dissimilarity": bool, "max_bytes": int}
    for key, value in table.items():
        if not isinstance(value, kinds.get(key, str | int | float if key == "diagonal" else str)):
            raise InputError(f"{key} cannot be {value!r}.")
    options = ReadOptions(**table)
    dataset = load_training(paths, labels=labels, options=options)
    if dataset.kind not in ("matrix", "stack"):
        raise InputError(f"The files hold {dataset.kind}. Make their matrix first, with `kreinopt kernel`.")
    if dataset.labels is None:
        raise InputError("The files hold no labels. Name a file of them with `labels`.")
    kernel = DoubleCenterer() if options.dissimilarity else "precomputed"
    return StudyData(dataset.data, dataset.labels, kernel=kernel)


def _made(reference: str, parameters: Table, folder: Path) -> Any:
    """Call "file.py:name" or "package.module:name" with the parameters."""
    home, _, name = reference.rpartition(":")
    sys.path.insert(0, str((folder / home).parent if home.endswith(".py") else folder))
    try:
        if home.endswith(".py"):
            spec = spec_from_file_location(f"_study_{Path(home).stem}", folder / home)
            assert spec is not None
            module = sys.modules[spec.name] = module_from_spec(spec)
            # From the source, since cached bytecode misses an edit of the same length in the same second.
            exec(compile((folder / home).read_bytes(), folder / home, "exec"), vars(module))
        else:
            module = import_module(home)
        return getattr(module, name)(**parameters)
    except Exception as error:  # the user's code can raise anything
        raise InputError(f"{reference} failed with {type(error).__name__}: {error}") from error
    finally:
        del sys.path[0]
