"""The axes of a study's grid, from the forms in which people write them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any, TypeVar

from sklearn.base import clone

from kreinopt.errors import InputError
from kreinopt.formulations import (
    ASKF,
    LPSVM,
    ClipDual,
    Formulation,
    KreinDual,
    MinMaxASKF,
    ShiftDual,
    SparseKreinDual,
    SquareDual,
    StaticASKF,
)
from kreinopt.solvers import DEFAULT_TOL, Backend, Settings, available_solvers, configure
from kreinopt.studies.comparison._data import StudyData, built_in_data
from kreinopt.validation import require_number

T = TypeVar("T")

PRESETS = {"low": 1e-3, "medium": DEFAULT_TOL, "high": 1e-7}
_METHODS = {
    "krein": KreinDual,
    "sparse": SparseKreinDual,
    "lp": LPSVM,
    "askf": ASKF,
    "askf_static": StaticASKF,
    "askf_minmax": MinMaxASKF,
    "clip": ClipDual,
    "shift": ShiftDual,
    "square": SquareDual,
}


@dataclass(frozen=True, eq=False)
class Contender:
    """A solver with its options. No backend stands for "auto"."""

    backend: Backend | None
    settings: Settings
    version: str = ""

    def current_version(self) -> str:
        if self.backend is not None:
            return str(self.backend.version)
        built_in = [b for b in available_solvers().values() if b._package]
        return ", ".join(f"{backend.name} {backend.version}" for backend in built_in)


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Say which entry an error is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from None


def require_known(given: Iterable[Any], known: Iterable[str], what: str) -> None:
    known = list(known)
    for name in given:
        if name not in known:
            close = get_close_matches(str(name), known, 1)
            hint = f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(known)}."
            raise InputError(f"Unknown {what} {name!r}. {hint}")


def require_name(name: Any, what: str) -> None:
    if not isinstance(name, str) or not name.strip() or not name.isprintable():
        raise InputError(f"The name of {what} must be one line of text, not {name!r}.")


def listed(values: Any, what: str) -> list[Any]:
    """One value stands for a list of one."""
    is_many = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    items = list(values) if is_many else [values]
    if not items:
        raise InputError(f"{what} is empty.")
    return items


def distinct(values: list[T], what: str) -> list[T]:
    for index, value in enumerate(values):
        if value in values[:index]:
            raise InputError(
                f"{what} has {value!r} twice. Each entry must differ, or have a name of its own."
            )
    return values


def named(entries: Any, what: str, make: Callable[[Any], T]) -> dict[str, T]:
    """A dict keeps its names, and the entries of a list are named after what they are."""
    if isinstance(entries, Mapping):
        pairs = listed(entries.items(), what)
    else:
        pairs = [(_own_name(entry, what), entry) for entry in listed(entries, what)]
    made = {}
    for name, entry in pairs:
        require_name(name, f"an entry of {what}")
        with about(f"In {what}, {name!r}"):
            made[name] = make(entry)
    distinct([name for name, _ in pairs], what)
    return made


def _own_name(entry: Any, what: str) -> str:
    if isinstance(entry, str):
        return entry.lower()
    if isinstance(entry, Backend):
        return entry.name
    if isinstance(entry, Formulation):
        return repr(entry).removesuffix("()").replace("\n", "")
    if isinstance(entry, type):
        return entry.__name__
    raise InputError(
        f"An entry of {what} is a {type(entry).__name__}, which needs a name: pass a dict by name."
    )


def formulation(entry: Any) -> Formulation:
    if isinstance(entry, str):
        require_known([entry.lower()], _METHODS, "formulation")
        entry = _METHODS[entry.lower()]()
    if not isinstance(entry, Formulation):
        raise InputError(f"it must be a name or an instance such as KreinDual(), not {entry!r}.")
    entry.check_parameters()
    return clone(entry)


def contender(entry: Any) -> Contender:
    given = entry if isinstance(entry, Mapping) else {"solver": entry}
    require_known(given, ("solver", "options", "max_iter"), "setting")
    if "solver" not in given:
        raise InputError("it must say which solver it is, under the key 'solver'.")
    made = Contender(
        *configure(given["solver"], DEFAULT_TOL, given.get("max_iter"), None, given.get("options"))
    )
    return replace(made, version=made.current_version())


def data_set(entry: Any) -> StudyData:
    if isinstance(entry, str):
        return built_in_data(entry.lower())
    if isinstance(entry, tuple) and len(entry) == 2:
        return StudyData(*entry)
    if not isinstance(entry, StudyData):
        raise InputError(f"it must be a name, a pair (K, y) or a StudyData, not a {type(entry).__name__}.")
    return entry


def tolerance(preset: Any) -> float:
    if isinstance(preset, str):
        require_known([preset], PRESETS, "preset")
        return PRESETS[preset]
    require_number("A preset's tolerance", preset)
    return float(preset)
