"""Solves the tasks of one training set, all on the same decomposition."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from kreinopt.errors import FormulationError, SolverError, text_of
from kreinopt.formulations import Formulation
from kreinopt.program import Program, Task
from kreinopt.solvers import Backend, Settings, Solution, solve_quietly


@dataclass(frozen=True, eq=False)
class Fit:
    solution: Solution
    coef: np.ndarray
    intercept: float

    @classmethod
    def read(cls, solution: Solution, program: Program) -> "Fit":
        if program.coef is None:
            raise FormulationError("The statement has no coef, so it gives no rule for new points.")
        intercept = program._read(program.intercept)
        if intercept.size != 1:
            raise FormulationError(f"intercept must be one number, and has shape {intercept.shape}.")
        return cls(solution, program._read(program.coef), float(intercept.item()))


def fit_all(
    formulation: Formulation,
    tasks: Mapping[str, Task],
    backend: Backend | None,
    settings: Settings,
    n_jobs: int | None,
) -> dict[str, Fit]:
    first, *rest = [(place, formulation, task, backend, settings) for place, task in tasks.items()]
    # The first runs here, so that workers receive the decomposition and do not each repeat it.
    fits = [_fit_at(*first)]
    # Processes are joblib's default, and needed: cvxpy is not thread safe.
    fits += Parallel(n_jobs=n_jobs)(delayed(_fit_at)(*arguments) for arguments in rest)
    return dict(zip(tasks, fits, strict=True))


def _fit_at(place: str, *arguments: Any) -> Fit:
    try:
        return fit_one(*arguments)
    except (FormulationError, SolverError) as error:
        error.args = (place + text_of(error),)
        raise


def fit_one(formulation: Formulation, task: Task, backend: Backend | None, settings: Settings) -> Fit:
    return Fit.read(*solve_quietly(formulation.program(task), backend, settings))
