"""What a native algorithm declares, and the loop that certifies its points."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from kreinopt.solvers.backends import has_feasible_point
from kreinopt.solvers.compile import Form
from kreinopt.solvers.contract import Answer, Budget, Point, Settings, Status, judge

# Feasibility is checked by the simplex method only once it is in doubt.
_ROUNDS_BEFORE_DOUBT = 6
_SUSPICIOUS_STEP = 1e8


class Verdict(Exception):
    """Ends an algorithm's iterates: there is no optimum, or it cannot find one."""

    def __init__(self, status: Status, reason: str) -> None:
        super().__init__(status, reason)
        self.status, self.reason = status, reason


class Algorithm(ABC):
    """One way to solve forms of some structure.

    `decline` and `cost` are asked at every solve, so they must be quick and load nothing. They may see norms
    and quartics in the objective, and `iterates` never does: those arrive as cones if `cones` has "soc", and
    otherwise as a sequence of QPs.
    """

    takes: str
    cones: frozenset[str] = frozenset()

    @abstractmethod
    def decline(self, form: Form, settings: Settings) -> str | None:
        """Why it does not take this form, whose cones it does take."""

    @abstractmethod
    def cost(self, form: Form) -> float:
        """Estimated seconds, for a form that it has not declined."""

    @abstractmethod
    def iterates(self, form: Form, start: Point | None, budget: Budget) -> Iterator[tuple[str, Point]]:
        """Ever better points, each with the name of its method. It counts its steps in `budget`."""


def until_certified(algorithm: Algorithm, form: Form, settings: Settings, start: Point | None) -> Answer:
    budget = Budget(settings)
    previous: np.ndarray | None = None
    best, least, status, method = None, np.inf, Status.INACCURATE, ""
    try:
        for count, (method, point) in enumerate(algorithm.iterates(form, start, budget), 1):  # noqa: B007
            if previous is not None and _falls_for_ever(form, point[0], point[0] - previous):
                status = Status.UNBOUNDED
                break
            previous = point[0]
            certificate = judge(form, *point, settings.tol).certificate
            if best is None or certificate.worst < least:
                best, least = point, certificate.worst
            if certificate.passed:
                status = Status.OPTIMAL
                break
            in_doubt = count == _ROUNDS_BEFORE_DOUBT and certificate.primal_residual > settings.tol
            if in_doubt and not form.A.blocks and not has_feasible_point(form):
                status = Status.INFEASIBLE
                break
            if budget.exhausted():
                break
    except np.linalg.LinAlgError:  # rounding has made a system indefinite: the best point so far stands
        pass
    except Verdict as verdict:
        status, method = verdict.status, verdict.reason
    if status == Status.INACCURATE:
        status = budget.exhausted() or status
    x, y = best or (None, None)
    return Answer(
        status=status, x=x, y=y, iterations=budget.iterations, backend_status=f"{status} ({method})"
    )


def _falls_for_ever(form: Form, x: np.ndarray, step: np.ndarray) -> bool:
    """Whether a huge step can be repeated a thousand times over, feasibly and as steeply downhill."""
    length = np.abs(step).max()
    if length < _SUSPICIOUS_STEP:
        return False
    blocked = np.isfinite(np.where(step > 0, form.upper, form.lower))
    change = form.A @ step
    is_one_sided = slice(form.cones.zero, form.cones.zero + form.cones.nonneg)
    change[is_one_sided] = np.maximum(change[is_one_sided], 0)
    if max(np.abs(step[blocked]).max(initial=0.0), np.abs(change).max(initial=0.0)) > 1e-9 * length:
        return False
    near, far = (form.evaluate(point)[1] @ step for point in (x, x + 1000 * step))
    return bool(far < 0.999 * near < 0)
