"""Solves one convex program: compile, rescale, choose a backend, certify, and write the result back."""

import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kreinopt.errors import (
    DeclinedError,
    InfeasibleError,
    KreinoptError,
    OptionsError,
    SolverError,
    UnboundedError,
)
from kreinopt.program import Program
from kreinopt.solvers._registry import available_solvers
from kreinopt.solvers._solution import Solution, advice
from kreinopt.solvers.backends import PlainCvxpy, against_reference, has_feasible_point
from kreinopt.solvers.compile import Compiled, Form, Scaling, checked, curved_kinds, rescaled, shrinkage
from kreinopt.solvers.contract import (
    AT_A_LIMIT,
    Answer,
    Backend,
    Budget,
    Judged,
    Point,
    Settings,
    Status,
    judge_answer,
)
from kreinopt.solvers.outer import declines, solve_in_sequence

# Estimated seconds that are too long to spend unasked on a second opinion.
_DEAREST_RETRY = 100.0
# With an answer in hand, another solver gets so many times its estimate, or twice that answer's time, or 2 s.
_PATIENCE = 5.0


@dataclass(frozen=True, eq=False)
class _Prepared:
    compiled: Compiled
    form: Form
    scaling: Scaling


@dataclass(frozen=True, eq=False)
class _Attempt:
    backend: Backend
    prepared: _Prepared
    answer: Answer
    judged: Judged | None

    @property
    def shortfall(self) -> float:
        return np.inf if self.judged is None else self.judged.certificate.worst

    @property
    def rank(self) -> tuple[int, float]:
        """Certified is best. Then comes the feasible point of the lowest objective, whatever its multipliers."""
        if self.judged is None or self.judged.certificate.primal_residual > self.judged.certificate.tol:
            return 2, self.shortfall
        form = self.prepared.form
        objective = (form.evaluate(self.judged.x)[0] + form.constant) * self.prepared.scaling.cost
        return int(not self.judged.certificate.passed), objective


class ConvexSolver:
    """Holds a program's compilation, and its last solution to start warm from.

    `solve` can be called again after a `cp.Parameter` of the program has changed.
    """

    def __init__(self, program: Program, start: Point | None = None) -> None:
        started = time.perf_counter()
        self.program, self.point = program, start
        self._checked = checked(program)
        self._compiled: dict[bool, Compiled] = {}
        self._prepared: dict[bool, _Prepared] = {}
        self._compile_seconds = time.perf_counter() - started

    def solve(self, backend: Backend | None, settings: Settings) -> Solution:
        """With no backend, try those that declare a cost, cheapest first, until one is certified."""
        if isinstance(backend, PlainCvxpy):
            return self._beside_reference(backend, settings)
        started, earlier = time.perf_counter(), self._compile_seconds
        self._prepared.clear()
        self._lent_seconds = 0.0
        attempt, declined = self._best_attempt(backend, settings)
        answer, judged, scaling = attempt.answer, attempt.judged, attempt.prepared.scaling
        if judged is None:
            status = Status.FAILED if answer.status == Status.OPTIMAL else answer.status
            raise SolverError(
                advice(attempt.backend.name, status) + f" It gave no usable point: {answer.backend_status}",
                status,
            )
        self.solved_form = (attempt.prepared.form, judged.x)
        self.point = (judged.x * scaling.units, judged.y * scaling.cost / scaling.row_sizes)
        attempt.prepared.compiled.assign(*self.point, judged.reduced_cost * scaling.cost / scaling.units)
        status = Status.INACCURATE if answer.status == Status.OPTIMAL else answer.status
        compile_seconds, self._compile_seconds = self._compile_seconds, 0.0
        return Solution(
            status=Status.OPTIMAL if judged.certificate.passed else status,
            solver=attempt.backend.name,
            certificate=judged.certificate,
            iterations=answer.iterations,
            compile_seconds=compile_seconds,
            solve_seconds=time.perf_counter() - started - (compile_seconds - earlier) - self._lent_seconds,
            backend_status=answer.backend_status,
            options=answer.options,
            declined=declined,
            **self._read(),
        )

    def _read(self) -> dict[str, Any]:
        program = self.program
        return {
            "objective": program._read(self._checked.objective).item(),
            "values": {name: program._read(variable) for name, variable in program.variables.items()},
            "multipliers": {name: constraint.dual_value for name, constraint in program.constraints.items()},
        }

    def _beside_reference(self, backend: PlainCvxpy, settings: Settings) -> Solution:
        """Our own solution comes first, untimed, to judge cvxpy's by."""
        if self.reason_to_decline(backend, settings):
            raise self._declined(backend, settings)
        reference, started = self.solve(None, Settings(tol=settings.tol / 10)), time.perf_counter()
        try:
            answer, compile_seconds = backend.solve_program(self._checked, settings)
        except KreinoptError:
            raise
        except Exception as error:
            raise SolverError(
                advice(backend.name, Status.FAILED) + f" {type(error).__name__}: {error}"
            ) from error
        seconds = time.perf_counter() - started
        if self._checked.objective.value is None or answer.status not in (
            Status.OPTIMAL,
            Status.INACCURATE,
            *AT_A_LIMIT,
        ):
            raise SolverError(
                advice(backend.name, Status.FAILED) + f" It gave no usable point: {answer.backend_status}"
            )
        found, known = self._read(), replace(reference.certificate, tol=settings.tol)
        certificate = against_reference(self._checked, found["objective"], reference.objective, known)
        status = Status.INACCURATE if answer.status == Status.OPTIMAL else answer.status
        return Solution(
            status=Status.OPTIMAL if certificate.passed else status,
            solver=backend.name,
            certificate=certificate,
            iterations=answer.iterations,
            compile_seconds=compile_seconds,
            solve_seconds=seconds - compile_seconds,
            backend_status=answer.backend_status,
            options=answer.options,
            **found,
        )

    def _declined(self, backend: Backend, settings: Settings) -> DeclinedError:
        reason = self.reason_to_decline(backend, settings) or ""
        return DeclinedError(
            f'The solver {backend.name} declines this statement: {reason}. Try solver="auto".', reason
        )

    def reason_to_decline(self, backend: Backend, settings: Settings) -> str | None:
        reasons = [self._refusal(route, self._prepare(route).form, settings) for route in backend._routes()]
        return "; ".join(dict.fromkeys(filter(None, reasons))) if all(reasons) else None

    def _refusal(self, route: Backend, form: Form, settings: Settings) -> str | None:
        return route._decline(form, settings) or (None if "soc" in route.cones else declines(form))

    def _ranked(
        self, named: Backend | None, form: Form, settings: Settings, declined: dict[str, str]
    ) -> list[tuple[float, Backend]]:
        """The routes that take the form, with their costs, cheapest first. The others' reasons go into `declined`."""
        bids = []
        for backend in [named] if named else available_solvers().values():
            for route in backend._routes():
                if (cost := route._cost(form, settings)) is None and not named:
                    continue
                if reason := self._refusal(route, form, settings):
                    declined.setdefault(route.name, reason)
                else:
                    bids.append((cost or 0.0, route))
        # That one of a solver's algorithms declines is no reason, if another takes the form.
        declined |= {route.name: "it should take longer" for _, route in bids if route.name in declined}
        return sorted(bids, key=lambda bid: bid[0])

    def _best_attempt(self, named: Backend | None, settings: Settings) -> tuple[_Attempt, dict[str, str]]:
        form, declined, attempts = self._prepare(None).form, dict[str, str](), list[_Attempt]()
        budget, answer_seconds = Budget(settings), 0.0
        for cost, route in self._ranked(named, form, settings, declined):
            has_answer = any(attempt.judged for attempt in attempts)
            if (attempts and budget.exhausted()) or (has_answer and cost > _DEAREST_RETRY):
                break
            prepared = self._prepare(route)  # with its norms as cones, the form may suit no longer
            if prepared.form is not form and (reason := self._refusal(route, prepared.form, settings)):
                declined.setdefault(route.name, reason)
                continue
            left, started = budget.remaining(), time.perf_counter()
            limited = replace(left, time_limit=max(_PATIENCE * cost, 2 * answer_seconds, 2.0))
            is_sooner = (limited.time_limit or 0.0) < (left.time_limit or np.inf)
            is_limited = has_answer and is_sooner and not self._refusal(route, form, limited)
            attempt = self._attempt(route, limited if is_limited else left)
            if is_limited and attempt.answer.status == Status.TIME_LIMIT:  # it was not the caller's
                attempt = replace(attempt, answer=replace(attempt.answer, status=Status.INACCURATE))
            attempts.append(attempt)
            answer_seconds = answer_seconds if has_answer else time.perf_counter() - started
            budget.iterations += attempt.answer.iterations
            declined[route.name] = f"its answer was not certified ({attempt.answer.backend_status})"
            if attempt.shortfall <= settings.tol:
                break
        if named and not attempts:
            raise self._declined(named, settings)
        best = min(attempts, key=lambda attempt: attempt.rank)
        del declined[best.backend.name]
        return best, declined

    def _prepare(self, backend: Backend | None) -> _Prepared:
        """The form for this backend. Any other keeps its norms and quartics, which is quicker to compile."""
        started = time.perf_counter()
        if False not in self._compiled:
            self._compiled[False] = Compiled(self._checked, to_cones=False)
        has_terms = bool(self._compiled[False].kinds & {"norm", "quartics"})
        to_cones = has_terms and backend is not None and "soc" in backend.cones
        if to_cones not in self._compiled:
            self._compiled[True] = Compiled(self._checked, to_cones=True)
        if to_cones not in self._prepared:
            compiled = self._compiled[to_cones]
            self._prepared[to_cones] = _Prepared(compiled, *rescaled(compiled.form()))
        self._compile_seconds += time.perf_counter() - started
        return self._prepared[to_cones]

    def _attempt(self, backend: Backend, settings: Settings) -> _Attempt:
        prepared, budget = self._prepare(backend), Budget(settings)
        first = self._run(backend, prepared, settings)
        budget.iterations = first.answer.iterations
        if first.judged is None or (shrink := shrinkage(prepared.form, first.judged.x)) is None:
            return first
        # In units this far off, the certificate cannot tell the solution from zero.
        prepared = _Prepared(prepared.compiled, *rescaled(prepared.compiled.form(), shrink))
        second = self._run(backend, prepared, budget.remaining())
        iterations = budget.iterations + second.answer.iterations
        return replace(second, answer=replace(second.answer, iterations=iterations))

    def _run(self, backend: Backend, prepared: _Prepared, settings: Settings) -> _Attempt:
        form, scaling, start = prepared.form, prepared.scaling, None
        if self.point is not None and tuple(map(len, self.point)) == (len(form.q), len(form.b)):
            start = (self.point[0] / scaling.units, self.point[1] * scaling.row_sizes / scaling.cost)
        lending = replace(settings, _lender=lambda part: self._multipliers(part, settings.tol, backend))
        try:
            answer = solve_in_sequence(backend._solve_form, form, lending, start)
        except (KreinoptError, MemoryError):
            raise
        except Exception as error:  # each library has errors of its own, and a bad option raises any of them
            message = f"{type(error).__name__}: {error}"
            if settings.options:
                raise OptionsError(
                    f"The solver {backend.name} failed with the options {dict(settings.options)}. {message}"
                ) from error
            return _Attempt(backend, prepared, Answer(status=Status.FAILED, backend_status=message), None)
        result = judge_answer(form, answer, settings.tol)
        if result is None or not result.certificate.passed:
            answer = self._confirm_verdict(answer, form, result, backend.name)
            if answer.status == Status.FAILED:  # what a solver leaves behind when it gives up is no model
                result = None
        return _Attempt(backend, prepared, answer, result)

    def _multipliers(self, form: Form, tol: float, borrower: Backend) -> tuple[str, np.ndarray]:
        """Another solver's name and multipliers for this form. Any give a true bound, and the best a tight one."""
        started, settings = time.perf_counter(), Settings(tol=tol / 100)
        best, least = ("no solver", np.zeros(len(form.b))), np.inf
        for _, route in self._ranked(None, form, settings, {}):
            if route is not borrower and least > tol / 10:
                judged = judge_answer(form, route._solve_form(form, settings, None), settings.tol)
                if judged is not None and judged.certificate.worst < least:
                    best, least = (route.name, judged.y), judged.certificate.worst
        self._lent_seconds += time.perf_counter() - started
        return best

    def _confirm_verdict(self, answer: Answer, form: Form, judged: Judged | None, solver: str) -> Answer:
        """Raise if there is no optimum. A solver's claim of that is checked where it can be."""
        claimed = answer.status in (Status.INFEASIBLE, Status.UNBOUNDED)
        in_doubt = judged is None or judged.certificate.primal_residual > judged.certificate.tol
        # On dense rows the check costs as much as solving, so only a claim earns it.
        if not (claimed or (in_doubt and not form.A.blocks)):
            return answer
        if not has_feasible_point(form) or (answer.status == Status.INFEASIBLE and curved_kinds(form.cones)):
            names = ", ".join(self.program.constraints)
            raise InfeasibleError(
                f"The statement is infeasible: no point meets all its constraints ({names})."
            )
        if answer.status == Status.UNBOUNDED and not np.isfinite([form.lower, form.upper]).all():
            raise UnboundedError(
                f"The statement is unbounded, says {solver}: its objective falls without limit. "
                "A bound or a constraint is probably missing."
            )
        return replace(answer, status=Status.FAILED) if claimed else answer
