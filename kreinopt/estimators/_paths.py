"""Solves one task for each of several formulations, and starts each solve from the last."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

import cvxpy as cp
from sklearn.base import clone

from kreinopt.errors import InfeasibleError
from kreinopt.estimators._fits import Fit
from kreinopt.formulations import Formulation
from kreinopt.program import Task
from kreinopt.solvers import Backend, ConvexSolver, Settings, solve_quietly

# A setting that has no optimum gives its error, and the search goes on.
Outcome = Fit | InfeasibleError
Path = Callable[[Sequence[Formulation], Task, Backend | None, Settings], Iterator[Outcome]]


def one_by_one(
    formulations: Sequence[Formulation], task: Task, backend: Backend | None, settings: Settings
) -> Iterator[Outcome]:
    starts: dict = {}
    for formulation in formulations:
        try:
            yield Fit.read(*solve_quietly(formulation.program(task), backend, settings, starts), task)
        except InfeasibleError as error:
            yield error


def along_C(
    formulations: Sequence[Formulation], task: Task, backend: Backend | None, settings: Settings
) -> Iterator[Fit]:
    """For statements known to be linear in C, which can then be a parameter of one compilation."""
    for _, run in groupby(formulations, key=type):
        alike = list(run)
        values = [formulation.get_params()["C"] for formulation in alike]
        C = cp.Parameter(nonneg=True, name="C", value=min(values))
        program = clone(alike[0]).set_params(C=C).program(task)
        solver, fits = ConvexSolver(program), {}
        for value in sorted(set(values)):
            C.value = value
            fits[value] = Fit.read(solver.solve(backend, settings), program, task)
        yield from (fits[value] for value in values)
