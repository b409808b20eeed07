"""Solves the binary problems of one training set, all on the same decomposition."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from kreinopt.errors import FormulationError, SolverError, text_of
from kreinopt.estimators._training import Training
from kreinopt.formulations import Formulation
from kreinopt.program import Program, Task
from kreinopt.solvers import Backend, Settings, Solution, solve_quietly


@dataclass(frozen=True, eq=False)
class BinaryFit:
    solution: Solution
    coef: np.ndarray
    intercept: float

    @classmethod
    def read(cls, solution: Solution, program: Program) -> "BinaryFit":
        if program.coef is None:
            raise FormulationError("The statement has no coef, so it gives no rule for new points.")
        intercept = program._read(program.intercept)
        if intercept.size != 1:
            raise FormulationError(f"intercept must be one number, and has shape {intercept.shape}.")
        return cls(solution, program._read(program.coef), float(intercept.item()))


FitOne = Callable[[Any, Task, Backend | None, Settings], BinaryFit]


def fit_all(
    formulation: Formulation,
    training: Training,
    backend: Backend | None,
    settings: Settings,
    n_jobs: int | None,
    fit: FitOne,
) -> list[BinaryFit]:
    (first, first_place), *rest = zip(
        training.targets.tasks(training.gram), training.targets.places(), strict=True
    )
    # The first runs here, so that workers receive the decomposition and do not each repeat it.
    fits = [_fit_at(first_place, fit, formulation, first, backend, settings)]
    # Processes are joblib's default, and needed: cvxpy is not thread safe.
    return fits + Parallel(n_jobs=n_jobs)(
        delayed(_fit_at)(place, fit, formulation, task, backend, settings) for task, place in rest
    )


def _fit_at(place: str, fit: FitOne, *arguments: Any) -> BinaryFit:
    try:
        return fit(*arguments)
    except (FormulationError, SolverError) as error:
        error.args = (place + text_of(error),)
        raise


def fit_one(formulation: Formulation, task: Task, backend: Backend | None, settings: Settings) -> BinaryFit:
    return BinaryFit.read(*solve_quietly(formulation.program(task), backend, settings))
