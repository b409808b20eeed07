"""What a backend is given, what it returns, and the class to derive one from."""

import copy
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from importlib.metadata import version
from typing import Any, ClassVar

import numpy as np

from kreinopt.solvers.compile import CONE_NAMES, Form, curved_kinds
from kreinopt.solvers.contract._certificate import AT_THE_POINT, Judged, Tangent, judge
from kreinopt.solvers.contract._conic import ConicProblem, Spelling, spelled_out
from kreinopt.solvers.contract._outline import Outline, outline_of

Point = tuple[np.ndarray, np.ndarray]

_TIGHTEST = 1e-12
_FAR = 1e4


class Status(StrEnum):
    """The outcome of a solve, the same for every backend. Members equal their strings."""

    OPTIMAL = "optimal"
    INACCURATE = "inaccurate"
    ITERATION_LIMIT = "iteration_limit"
    TIME_LIMIT = "time_limit"
    INFEASIBLE = "infeasible"
    UNBOUNDED = "unbounded"
    FAILED = "failed"


AT_A_LIMIT = (Status.ITERATION_LIMIT, Status.TIME_LIMIT)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """One set of names for all backends. A limit of None leaves the backend's default."""

    tol: float
    max_iter: int | None = None
    time_limit: float | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    # Another solver's name and its multipliers for a form, to judge an answer that has none.
    _lender: Callable[[Form], tuple[str, np.ndarray]] | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True, kw_only=True, eq=False)
class Answer:
    """What a backend claims. With multipliers y, an optimum has Px + q + Aᵀy = 0 and y in the dual cones.

    With bounds as bounds, that holds for the variables that are off them. If y is None, the multipliers come
    from another solver, whose time is not counted, and `backend_status` says so.
    """

    status: Status
    x: np.ndarray | None = None
    y: np.ndarray | None = None
    iterations: int = 0
    backend_status: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)
    _tangent: Tangent = field(default=AT_THE_POINT, repr=False)


def point_of(answer: Answer) -> Point | None:
    if answer.x is None or answer.y is None or answer.status in (Status.INFEASIBLE, Status.UNBOUNDED):
        return None
    return (answer.x, answer.y) if np.isfinite(answer.x).all() and np.isfinite(answer.y).all() else None


def judge_answer(form: Form, answer: Answer, tol: float) -> Judged | None:
    point = point_of(answer)
    return None if point is None else judge(form, *point, tol, answer._tangent)


def is_certified(form: Form, answer: Answer, tol: float) -> bool:
    result = judge_answer(form, answer, tol)
    return result is not None and result.certificate.passed


class Budget:
    """The iterations and seconds that several attempts share."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._started = settings, time.perf_counter()
        self.iterations = 0

    def remaining(self) -> Settings:
        max_iter, seconds = self._settings.max_iter, self._settings.time_limit
        return replace(
            self._settings,
            max_iter=None if max_iter is None else max(max_iter - self.iterations, 1),
            time_limit=None if seconds is None else max(seconds - self._elapsed(), 1e-6),
        )

    def exhausted(self) -> Status | None:
        if self._settings.max_iter is not None and self.iterations >= self._settings.max_iter:
            return Status.ITERATION_LIMIT
        if self._settings.time_limit is not None and self._elapsed() >= self._settings.time_limit:
            return Status.TIME_LIMIT
        return None

    def _elapsed(self) -> float:
        return time.perf_counter() - self._started


class Backend:
    """A solver behind the common interface. Subclass it, write `solve`, and pass an instance to `register_solver`.

    Attributes
    ----------
    name : what `solver=` calls it.
    cones : the cones that it takes beyond linear rows, among "soc", "psd", "exp" and "power".
    quadratic : whether it takes P. If not, but it takes "soc", a quadratic objective arrives as a cone.
    bounds : whether it takes bounds on variables as `lower` and `upper`, and not as rows.
    dense : whether it takes P and A as NumPy arrays.
    rescale : whether the problem arrives with its variables, rows and objective of order one. If not, it
        arrives whole and in the caller's scale.
    """

    name: str = ""
    cones: frozenset[str] = frozenset()
    quadratic: bool = True
    bounds: bool = False
    dense: bool = False
    rescale: bool = True

    _package: ClassVar[str | None] = None
    # What the adapter adds to its library, unless the backend runs as it comes.
    _extras: ClassVar[str] = ""
    # The first attempt asks for this fraction of the certificate's tolerance.
    _margin: ClassVar[float] = 1e-2

    @property
    def version(self) -> str:
        return version(self._package) if self._package else ""

    @property
    def takes(self) -> str:
        """The problems that it solves, in a few words."""
        kinds = {"soc": "SOCP", "psd": "SDP", "exp": "exponential cones", "power": "power cones"}
        qp = ["QP"] if self.quadratic else ["QP by conversion"] if "soc" in self.cones else []
        return ", ".join(["LP", *qp, *(label for kind, label in kinds.items() if kind in self.cones)])

    @property
    def label(self) -> str:
        """What kreinopt adds to the solver, for a report that compares it with others."""
        if not self.rescale:
            return "as it comes, on the unscaled problem"
        return "; ".join(filter(None, ["on the rescaled problem", self._extras]))

    def _as_it_comes(self) -> "Backend | None":
        if type(self).solve is Backend.solve:  # it reads the form itself
            return None
        plain = copy.copy(self)
        plain.name, plain.rescale = f"{self.name}-plain", False
        return plain

    def solve(self, problem: ConicProblem, settings: Settings, start: Point | None) -> Answer:
        """Solve from `start`, which is an earlier (x, y) or None and may be ignored."""
        raise NotImplementedError(f"{type(self).__name__} must define solve(problem, settings, start).")

    def decline(self, outline: Outline, settings: Settings) -> str | None:
        """A reason not to take this problem, beyond what `cones` and `quadratic` say."""
        return None

    def cost(self, outline: Outline) -> float | None:
        """Estimated seconds. "auto" tries the cheapest backend first, and never one that returns None."""
        return None

    def _routes(self) -> list["Backend"]:
        """Its ways to solve a problem, each of which declines and costs by itself."""
        return [self]

    def _decline(self, form: Form, settings: Settings) -> str | None:
        if missing := curved_kinds(form.cones) - self.cones:
            return f"it does not take {' or '.join(CONE_NAMES[kind] for kind in sorted(missing))}"
        if not (form.is_linear or self.quadratic or "soc" in self.cones):
            return "it does not take a quadratic objective"
        if (form.norms or form.quartics) and not (self.rescale or "soc" in self.cones):
            return "it does not take a norm or fourth powers in the objective"
        return self.decline(outline_of(form), settings)

    def _cost(self, form: Form, settings: Settings) -> float | None:
        return self.cost(outline_of(form))

    def _solve_form(self, form: Form, settings: Settings, start: Point | None) -> Answer:
        # Bounds far beyond the likely solution, as with a huge C, upset general solvers. Try without.
        lower = np.where(form.lower < -_FAR, -np.inf, form.lower)
        upper = np.where(form.upper > _FAR, np.inf, form.upper)
        budget, answers = Budget(settings), []
        has_far = self.rescale and (np.any(lower != form.lower) or np.any(upper != form.upper))
        for tried in [replace(form, lower=lower, upper=upper), form] if has_far else [form]:
            answers.append(self._solve_until_certified(tried, budget.remaining(), start))
            budget.iterations += answers[-1].iterations
            if tried is form or budget.exhausted() or is_certified(form, answers[-1], settings.tol):
                break
        answer = answers[-1]
        if answers[1:] and (judged := judge_answer(form, answers[0], settings.tol)) is not None:
            last, first = judge_answer(form, answer, settings.tol), judged.certificate
            # A point whose gap is closed also refutes a claim that there is no optimum.
            if first.worst < last.certificate.worst if last else replace(first, score_error=0.0).passed:
                answer = answers[0]
        return replace(answer, iterations=budget.iterations)

    def _spell(self, form: Form) -> Spelling:
        needs = {"quadratic": self.quadratic, "bounds": self.bounds, "dense": self.dense}
        if self.rescale or form.origin is None:
            return spelled_out(form, **needs)
        original, scaling = form.origin
        prices = scaling.cost / scaling.row_sizes
        return replace(spelled_out(original, **needs), units=scaling.units, prices=prices, cost=scaling.cost)

    def _solve_until_certified(self, form: Form, settings: Settings, start: Point | None) -> Answer:
        """Ask for more and more accuracy until the certificate passes, since no solver's tolerance is ours."""
        spelling = self._spell(form)
        budget, tol = Budget(settings), max(settings.tol * self._margin, _TIGHTEST)
        warm = None if start is None else spelling.extend(*start)
        best, least, borrowed = None, np.inf, None
        while True:
            answer = self.solve(spelling.problem, replace(budget.remaining(), tol=tol, _lender=None), warm)
            budget.iterations += answer.iterations
            if (warm := point_of(answer)) is not None:
                x, y = spelling.columns_of(warm[0]), spelling.rows_of(warm[1])
                answer = replace(answer, x=x, y=y, _tangent=spelling.tangent(warm[1]))
            elif answer.x is not None and answer.y is None and settings._lender is not None:
                lender, y = borrowed = borrowed or settings._lender(form)
                word = f"{answer.backend_status or answer.status}, judged by the multipliers of {lender}"
                answer = replace(answer, x=spelling.columns_of(answer.x), y=y, backend_status=word)
            if (judged := judge_answer(form, answer, settings.tol)) is None:
                return replace(best or answer, iterations=budget.iterations)
            # The same answer again means that the tolerance does not reach the solver, as when an option sets it.
            worst, is_stuck = judged.certificate.worst, judged.certificate.worst == least
            if answer.status == Status.FAILED and best is not None and worst > settings.tol:
                return replace(best, iterations=budget.iterations)
            if best is None or worst < least:
                best, least = answer, worst
            if worst <= settings.tol:
                return replace(best, iterations=budget.iterations)
            limit = budget.exhausted()
            if limit or answer.status != Status.OPTIMAL or tol <= _TIGHTEST or is_stuck:
                return replace(best, status=limit or answer.status, iterations=budget.iterations)
            tol = max(tol * float(np.clip(0.3 * settings.tol / worst, 1e-3, 0.1)), _TIGHTEST)
