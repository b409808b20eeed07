"""Column generation gives the optimum of the whole linear program, however it was edited."""

import cvxpy as cp
import numpy as np
import pytest

from kreinopt.errors import ConvergenceWarning, InfeasibleError
from kreinopt.formulations import LPSVM, Program
from kreinopt.gram import LowRank, Product
from kreinopt.solvers import solve

EDITS = {
    "none": lambda w, xi, b, y: {},
    "capped weights": lambda w, xi, b, y: {"cap": w <= 0.3},
    "budget": lambda w, xi, b, y: {"budget": cp.sum(w) <= 3},
    "balance": lambda w, xi, b, y: {"balance": y @ w == 0.5},
    "bounded intercept": lambda w, xi, b, y: {"intercept": b <= -1},
    "bounded slack": lambda w, xi, b, y: {"slack": xi <= 1.5, "floor": w[:3] >= 0.2},
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("kernel", ["K", "tanh"])
def test_edits_keep_generation_and_match_plain_cvxpy(make_problem, edit, kernel):
    problem = make_problem(120)
    S, y = getattr(problem, kernel), problem.y
    w, xi, b = cp.Variable(120), cp.Variable(120), cp.Variable()
    rows = [(S * np.outer(y, y)) @ w + y * b >= 1 - xi, w >= 0, xi >= 0, *EDITS[edit](w, xi, b, y).values()]
    expected = cp.Problem(cp.Minimize(cp.sum(w) + 2 * cp.sum(xi)), rows).solve("CLARABEL")

    base = LPSVM(C=2).program(problem.task(S))
    program = base.subject_to(**EDITS[edit](*base.variables.values(), y))
    solution = solve(program)
    assert solution.options["generation"]
    assert solution.objective == pytest.approx(expected, rel=1e-6)
    assert max(np.max(c.violation()) for c in program.constraints.values()) < 1e-6


@pytest.mark.parametrize("edit", ["none", "budget", "balance", "bounded intercept"])
def test_many_rows_on_landmarks_are_sifted_to_the_optimum_of_plain_cvxpy(make_problem, monkeypatch, edit):
    monkeypatch.setattr("kreinopt.solvers.backends._sifting._MOST_ROWS_WHOLE", 30)
    problem, n = make_problem(160), 160
    factor, signs, y = np.linalg.qr(problem.K[:, :12])[0], np.resize([9.0, -4.0], 12), problem.y

    def stated(product):
        w, xi, b = cp.Variable(n), cp.Variable(n), cp.Variable()
        rows = {
            "w": w >= 0,
            "xi": xi >= 0,
            "margin": cp.multiply(y, product(cp.multiply(y, w)) + b) >= 1 - xi,
        }
        return cp.sum(w) + 2 * cp.sum(xi), rows | EDITS[edit](w, xi, b, y), {"w": w}

    objective, rows, _ = stated(lambda v: (factor * signs) @ (factor.T @ v))
    expected = cp.Problem(cp.Minimize(objective), list(rows.values())).solve("CLARABEL")
    objective, rows, variables = stated(lambda v: Product(v, LowRank(factor, signs), "K"))
    program = Program(objective=objective, variables=variables, constraints=rows)
    sifted = solve(program, "highs")
    assert sifted.options["generation"]
    assert [sifted.objective, solve(program, "clarabel").objective] == pytest.approx([expected] * 2, rel=1e-6)


def test_it_can_be_turned_off(problem):
    whole = solve(problem.state(LPSVM()), "highs", solver_options={"generation": False})
    assert "generation" not in whole.options
    assert whole.objective == pytest.approx(solve(problem.state(LPSVM())).objective)


def test_the_certificate_covers_the_columns_not_yet_generated(problem):
    with pytest.warns(ConvergenceWarning):
        solution = solve(problem.state(LPSVM()), "highs", max_iter=3)
    assert solution.certificate.worst > 1e-2


def test_a_hard_margin_that_cannot_be_met_is_infeasible(problem):
    base = LPSVM().program(problem.task(np.ones_like(problem.K)))
    with pytest.raises(InfeasibleError):
        solve(base.subject_to(hard=base.variables["xi"] == 0))
