"""The tuned path: a convex QP, dense or factored, with any bounds and a few further linear rows."""

from collections.abc import Iterator

import numpy as np

from kreinopt.solvers.backends import has_feasible_point
from kreinopt.solvers.compile import Form
from kreinopt.solvers.contract import Answer, Backend, Budget, Point, Settings, Status, judge

MOST_ROWS = 64
# Feasibility is checked by the simplex method only once it is in doubt.
_ROUNDS_BEFORE_DOUBT = 6
_SUSPICIOUS_STEP = 1e8


class Native(Backend):
    name = "native"
    _package = "kreinopt"

    @property
    def takes(self) -> str:
        return f"QP, dense or factored, with bounds and up to {MOST_ROWS} further linear rows"

    def _decline(self, form: Form, settings: Settings) -> str | None:
        if reason := super()._decline(form, settings):
            return reason
        if len(form.b) > MOST_ROWS:
            return f"it takes at most {MOST_ROWS} linear rows besides bounds, and there are {len(form.b):,}"
        if settings.options:
            return f"it has no options of its own, and was given {', '.join(settings.options)}"
        return None

    def _solve_form(self, form: Form, settings: Settings, start: Point | None) -> Answer:
        budget = Budget(settings)
        previous: np.ndarray | None = None
        best, least, status, method = None, np.inf, Status.INACCURATE, ""
        for count, (method, point) in enumerate(_iterates(form, start, budget), 1):  # noqa: B007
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
            if in_doubt and not has_feasible_point(form):
                status = Status.INFEASIBLE
                break
        else:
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
    change[: form.cones.zero] = np.abs(change[: form.cones.zero])
    if max(np.abs(step[blocked]).max(initial=0.0), change.max(initial=0.0)) > 1e-9 * length:
        return False
    near, far = (form.evaluate(point)[1] @ step for point in (x, x + 1000 * step))
    return bool(far < 0.999 * near < 0)


def _iterates(form: Form, start: Point | None, budget: Budget) -> Iterator[tuple[str, Point]]:
    # Here, so that naming the solvers does not load numba.
    from kreinopt.solvers.native import _newton, _pairs
    from kreinopt.solvers.native._box_qp import BoxQP

    qp = BoxQP.of(form)
    point = qp.from_form(*(start or (np.zeros(len(form.q)), np.zeros(len(form.b)))))
    for point in _pairs.iterates(qp, *point, budget):  # noqa: B020
        yield "SMO", qp.to_form(*point)
        if budget.exhausted():
            return
    try:
        for iterate in _newton.iterates(qp, *point, budget):
            yield "Newton", qp.to_form(*iterate)
    except np.linalg.LinAlgError:  # rounding has made a system indefinite: the best point so far stands
        return
