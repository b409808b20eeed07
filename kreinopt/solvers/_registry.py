"""Backends by name."""

from importlib.util import find_spec

from kreinopt.errors import InputError, MissingExtraError
from kreinopt.solvers.backends import ECOS, OSQP, SCS, Clarabel, HiGHS
from kreinopt.solvers.contract import Backend
from kreinopt.solvers.native import Native

_BACKENDS: tuple[Backend, ...] = (Native(), OSQP(), ECOS(), SCS(), Clarabel(), HiGHS())
_BUILT_IN = {backend.name: backend for backend in _BACKENDS}
_registered: dict[str, Backend] = {}


def available_solvers() -> dict[str, Backend]:
    """Every backend that `solver=` can name, by name."""
    has_ecos = find_spec("ecos") is not None
    return {name: backend for name, backend in _BUILT_IN.items() if name != "ecos" or has_ecos} | _registered


def register_solver(backend: Backend) -> None:
    """Make `solver=backend.name` work in this process. It replaces an earlier one of the user's."""
    if not isinstance(backend, Backend) or not backend.name:
        raise InputError(
            f"register_solver takes an instance of a Backend subclass with a name, not {backend!r}."
        )
    name = backend.name.lower()
    if name == "auto" or name in _BUILT_IN:
        raise InputError(f"The name {name!r} belongs to a built-in solver. Choose another.")
    _registered[name] = backend


def find_solver(solver: str | Backend) -> Backend | None:
    """The backend, or None for "auto"."""
    if isinstance(solver, Backend):
        return solver
    known = available_solvers()
    if isinstance(solver, str) and solver.lower() == "ecos" and "ecos" not in known:
        raise MissingExtraError(
            "The solver ecos, which from Python 3.13 on is built with a C compiler,", "ecos"
        )
    if not isinstance(solver, str) or solver.lower() not in {"auto", *known}:
        raise InputError(f"Unknown solver {solver!r}. Choose from: auto, {', '.join(known)}.")
    return known.get(solver.lower())
