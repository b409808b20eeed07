"""One run, inside its worker process: a rehearsal, then the timed fit and its scores."""

import pickle
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from kreinopt.errors import InfeasibleError, InputError, SolverError
from kreinopt.estimators import Classes, Fit, Training, TrainingSet
from kreinopt.formulations import ASKF, Formulation, KreinDual
from kreinopt.program import Alternation, Task
from kreinopt.solvers import Status, advice, available_solvers, checked, solve_quietly
from kreinopt.studies.comparison._data import Split, built_in_data, splits
from kreinopt.studies.comparison._entries import Contender, contender
from kreinopt.studies.runner import Job, Outcome

_REHEARSAL_SIZE = 12
_REHEARSAL_TOL = 1e-2


def warm_up() -> None:
    """Load what all runs need. Other solvers are only imported: their threads would not survive a fork."""
    for backend in available_solvers().values():
        import_module(backend._package or "kreinopt")
    (split,) = splits(built_in_data("checkers"), [40], 0, symmetric=True)
    for formulation in (KreinDual(), KreinDual(C=1e4), ASKF(n_components=5)):
        _fit(formulation, contender("native"), split, 1e-5)


def measure(job: Job, begin: Callable[[str], None]) -> Outcome:
    """`begin` is told of each phase, so that the deadline can start with it."""
    try:
        formulation, solver, split = map(pickle.loads, (job.formulation, job.solver, job.data))
        if solver.version != (here := solver.current_version()):
            return {"mismatch": f"{here} of the solver, where the study has {solver.version}"}
        if job.purpose == "check statement":
            begin("stating the problem")
            statement = formulation.program(next(_tasks(_training(formulation, split))))
            checked(statement.steps[0](statement.start) if isinstance(statement, Alternation) else statement)
            return {"status": "optimal"}
        begin(f"rehearsing on {_REHEARSAL_SIZE} samples")
        # The rehearsal has copies of its own, so that it leaves nothing to start warm from.
        copies = pickle.loads(job.formulation), pickle.loads(job.solver)
        if job.purpose == "check options":
            return _fit(*copies, split.head(_REHEARSAL_SIZE), _REHEARSAL_TOL)
        with suppress(Exception):  # a statement need not make sense on so few samples
            _fit(*copies, split.head(_REHEARSAL_SIZE), _REHEARSAL_TOL)
        begin("decomposing, compiling and solving")
        return _fit(formulation, solver, split, job.tol)
    except Exception as error:
        return _failure(error)


def _failure(error: Exception) -> Outcome:
    message = str(error)
    if isinstance(error, SolverError):
        _, declined, why = message.partition("declines this statement: ")
        if declined:
            return {"status": "declined", "reason": why.removesuffix(' Try solver="auto".')}
        return {"status": "failed", "reason": message}
    if isinstance(error, InfeasibleError):
        return {"status": "unbounded" if "is unbounded" in message else "infeasible", "reason": message}
    lacks_memory = isinstance(error, MemoryError) or (
        isinstance(error, InputError) and "of memory" in message
    )
    status = "out_of_memory" if lacks_memory else "error"
    return {"status": status, "reason": f"{type(error).__name__}: {message}"}


def _training(formulation: Formulation, split: Split) -> Training:
    data = {name: split.sample_data[name] for name in formulation.sample_data}
    return TrainingSet.of(formulation, split.train, split.y_train, Classes.of, data=data).prepared()


def _tasks(training: Training) -> Iterator[Task]:
    return iter(training.tasks().values())


def _fit(formulation: Formulation, solver: Contender, split: Split, tol: float) -> Outcome:
    training, fits, stating = _training(formulation, split), [], 0.0
    for task in _tasks(training):
        started = time.perf_counter()
        statement = formulation.program(task)  # this asks for the decomposition
        stating += time.perf_counter() - started
        settings = replace(solver.settings, tol=tol)
        fits.append(Fit.read(*solve_quietly(statement, solver.backend, settings)))
    return {"decompose_seconds": stating, **_solved(fits), **_scored(fits, training, split)}


def _solved(fits: list[Fit]) -> Outcome:
    """Sums over the one-vs-rest problems, and the worst of their certificates."""
    solutions = [fit.solution for fit in fits]
    worst = max(solutions, key=lambda s: (s.status != Status.OPTIMAL, s.certificate.worst))
    outcome: dict[str, Any] = {
        "status": str(worst.status),
        "backend": worst.solver,
        "backend_status": str(worst.backend_status),
        "options": dict(worst.options),
        "scope": worst.certificate.scope,
        "caveat": next((s.caveat for s in solutions if s.caveat), None),
    }
    if worst.status != Status.OPTIMAL:
        outcome["reason"] = advice(worst.solver, worst.status).partition(". ")[0] + "."
    for name in ("compile_seconds", "solve_seconds", "iterations", "objective"):
        outcome[name] = np.sum([getattr(s, name) for s in solutions]).item()
    for name in ("primal_residual", "dual_residual", "gap"):
        outcome[name] = np.max([getattr(s.certificate, name) for s in solutions]).item()
    return outcome


def _scored(fits: list[Fit], training: Training, split: Split) -> Outcome:
    expansion = training.expansion(fits)
    predictions = training.target.predict(expansion.scores(split.test))
    return {
        "accuracy": float(np.mean(predictions == split.y_test)),
        "support": len(expansion.support),
        "predictions": predictions.astype("<u2").tobytes(),
    }
