"""A convex QP, dense or factored, with any bounds and a few further linear rows: SMO, and then Newton."""

from collections.abc import Iterator

import numpy as np

from kreinopt.solvers.compile import Form
from kreinopt.solvers.contract import Budget, Point, Settings, outline_of
from kreinopt.solvers.native._algorithm import Algorithm

MOST_ROWS = 64


class FewRows(Algorithm):
    takes = f"QP, dense or factored, with bounds and up to {MOST_ROWS} further linear rows"

    def decline(self, form: Form, settings: Settings) -> str | None:
        if len(form.b) > MOST_ROWS:
            return f"it takes at most {MOST_ROWS} linear rows besides bounds, and there are {len(form.b):,}"
        return None

    def cost(self, form: Form) -> float:
        # With no curvature the proximal rounds are many, and they do not end on a sparse vertex.
        crawl = 100 if form.is_linear and form.A.blocks else 1
        # On a primal's raw coefficients they leave those of small eigenvalues vague, so any other method goes first.
        is_free = np.isinf(form.lower) & np.isinf(form.upper)
        is_raw = len(form.b) and any(is_free[term.argument.used_columns()].all() for term in form.quadratics)
        vague = 0.1 if is_raw else 0.0
        return crawl * (1e-3 + 3e-8 * outline_of(form).entries) + vague

    def iterates(self, form: Form, start: Point | None, budget: Budget) -> Iterator[tuple[str, Point]]:
        # Here, so that naming the solvers does not load numba.
        from kreinopt.solvers.native.boxes import BoxQP, newton_iterates, pair_iterates

        qp = BoxQP.of(form)
        point = qp.from_form(*(start or (np.zeros(len(form.q)), np.zeros(len(form.b)))))
        for point in pair_iterates(qp, *point, budget):  # noqa: B020
            yield "SMO", qp.to_form(*point)
        for iterate in newton_iterates(qp, *point, budget):
            yield "Newton", qp.to_form(*iterate)
