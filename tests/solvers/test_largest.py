"""The largest of several quadratics is solved by relaxations, as it is stated."""

import cvxpy as cp
import numpy as np
import pytest

from kreinopt.formulations import SimpleMKLDual
from kreinopt.solvers import solve

# Each gives the objective and further constraints, from the stated objective, α and s.
EDITS = {
    "none": lambda f, alpha, s: (f, []),
    "budget": lambda f, alpha, s: (f, [cp.sum(alpha) <= 20]),
    "ridge": lambda f, alpha, s: (f + cp.sum_squares(alpha) / 2, []),
    "scaled": lambda f, alpha, s: (3 * f, []),
    "cap on s": lambda f, alpha, s: (f, [s <= 2]),
    "square of s": lambda f, alpha, s: (f + cp.square(s), []),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_of_simple_mkl_holds(make_problem, edit):
    problem = make_problem(40)
    program = problem.state(SimpleMKLDual(spectrum="flip"))
    objective, more = EDITS[edit](program.objective, program.variables["alpha"], program.variables["s"])
    solution = solve(program.replace(objective=objective).subject_to(**dict(zip("a", more, strict=False))))

    alpha, s = cp.Variable(40), cp.Variable()
    kernels = [cp.psd_wrap(problem.flipped(K)) for K in problem.stack.T]
    limits = [cp.quad_form(cp.multiply(problem.y, alpha), K) / 2 <= s for K in kernels]
    objective, more = EDITS[edit](s - cp.sum(alpha), alpha, s)
    plain = cp.Problem(
        cp.Minimize(objective), [*limits, *more, alpha >= 0, alpha <= 1, problem.y @ alpha == 0]
    )
    assert solution.objective == pytest.approx(plain.solve("CLARABEL"), rel=3e-5)
    found = [solution.multipliers[f"kernel_{m}"] for m in range(3)]
    np.testing.assert_allclose(
        np.ravel(found), np.ravel([c.dual_value for c in limits]), rtol=1e-2, atol=1e-2
    )
    assert bool(solution.history) == (" s" not in edit) and len(solution.history) <= 8
