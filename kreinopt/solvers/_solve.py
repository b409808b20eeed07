"""The entry to the solvers, for a convex statement or an alternation."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from kreinopt.errors import FormulationError, InputError
from kreinopt.program import Alternation, Program
from kreinopt.solvers._convex import ConvexSolver
from kreinopt.solvers._registry import find_solver
from kreinopt.solvers._solution import Solution, warn_of
from kreinopt.solvers.contract import Backend, Settings
from kreinopt.solvers.outer import alternate
from kreinopt.validation import require_count, require_number

DEFAULT_TOL = 1e-5


def solve(
    statement: Program | Alternation,
    solver: str | Backend = "auto",
    *,
    tol: float = DEFAULT_TOL,
    max_iter: int | None = None,
    time_limit: float | None = None,
    solver_options: Mapping[str, Any] | None = None,
) -> Solution:
    """Solve a statement and certify the result.

    It warns if the result is not certified, and raises if there is none: `SolverError`, or
    `InfeasibleError`. A solver that is named is used or refuses; it is never swapped.
    """
    backend, settings = configure(solver, tol, max_iter, time_limit, solver_options)
    solution, _ = solve_quietly(statement, backend, settings)
    warn_of(solution)
    return solution


def configure(
    solver: str | Backend,
    tol: float,
    max_iter: float | None,
    time_limit: float | None,
    options: Mapping[str, Any] | None,
) -> tuple[Backend | None, Settings]:
    backend = find_solver(solver)
    require_number("tol", tol)
    if max_iter is not None:
        # 1e4 is a natural way to write a limit, but no backend takes a float, or more than 32 bits.
        max_iter = int(max_iter) if isinstance(max_iter, float) and max_iter.is_integer() else max_iter
        require_count("max_iter", max_iter)
        max_iter = min(int(max_iter), 2**31 - 1)
    if time_limit is not None:
        require_number("time_limit", time_limit)
        time_limit = float(time_limit)
    if not isinstance(options, Mapping | None):
        raise InputError(f"solver_options must be a dict, not {options!r}.")
    options = dict(options or {})
    if options and backend is None:
        raise InputError("solver_options are one backend's own, so name the solver that they are for.")
    if "verbose" in options:  # the backends that take it insist on a bool
        options["verbose"] = bool(options["verbose"])
    return backend, Settings(tol=float(tol), max_iter=max_iter, time_limit=time_limit, options=options)


def solve_quietly(statement: Any, backend: Backend | None, settings: Settings) -> tuple[Solution, Program]:
    """The solution, and the solved program to read `coef` and `intercept` from."""
    if isinstance(statement, Alternation):
        solution, program = alternate(statement, backend, settings)
        return with_report(solution, program), program
    if not isinstance(statement, Program):
        raise FormulationError(
            f"A statement must be a Program or an Alternation, not {type(statement).__name__}."
        )
    return with_report(ConvexSolver(statement).solve(backend, settings), statement), statement


def with_report(solution: Solution, program: Program) -> Solution:
    report = {name: program._read(readout) for name, readout in program.report.items()}
    return replace(
        solution,
        values={**report, **solution.values},
        statement=solution.statement or str(program),
        caveat=program.caveat and program.caveat(),
    )
