"""Ways in which plain cvxpy gives a wrong answer, or none, on kernel problems."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

from kreinopt.errors import ConvergenceWarning, FormulationError
from kreinopt.formulations import LPSVM, KreinDual, Program
from kreinopt.solvers import CvxpyBackend, solve

ALL = ["native", "osqp", "ecos", "scs", "clarabel", "highs"]


def svm_dual(quadratic, y):
    alpha = cp.Variable(len(y))
    return Program(
        objective=quadratic(cp.multiply(y, alpha)) / 2 - cp.sum(alpha),
        variables={"alpha": alpha},
        constraints={"low": alpha >= 0, "high": alpha <= 1, "sum": y @ alpha == 0},
    )


@pytest.mark.parametrize("n", [40, 80])
@pytest.mark.parametrize("solver", ["highs", "auto", CvxpyBackend("SCIPY"), CvxpyBackend("HIGHS", name="h")])
def test_a_hinge_written_with_pos_is_not_lost_to_bound_propagation(make_problem, solver, n):
    problem = make_problem(n)
    K, y, a, b = problem.tanh, problem.y, cp.Variable(n), cp.Variable()
    objective = cp.norm1(a) + cp.sum(cp.pos(1 - cp.multiply(y, K @ a + b)))
    rows = -np.hstack([y[:, None] * K, -y[:, None] * K, np.eye(n), y[:, None]])
    expected = linprog(
        np.r_[np.ones(3 * n), 0], rows, -np.ones(n), bounds=[(0, None)] * 3 * n + [(None, None)]
    )
    assert solve(Program(objective=objective, variables={"a": a}), solver).objective == pytest.approx(
        expected.fun
    )


@pytest.mark.parametrize("solver", ALL)
@pytest.mark.parametrize("wrap", [lambda P: P, cp.psd_wrap], ids=["plain", "wrapped"])
def test_quad_form_takes_an_ordinary_singular_kernel(problem, solver, wrap):
    K = np.exp(-cdist(problem.X[:, :1], problem.X[:, :1], "sqeuclidean"))
    expected = solve(KreinDual().program(problem.task(K))).objective
    solution = solve(svm_dual(lambda v: cp.quad_form(v, wrap(K)), problem.y), solver)
    assert solution.objective == pytest.approx(expected, rel=2e-5)


def test_a_wrapped_matrix_is_still_checked(problem):
    with pytest.raises(FormulationError, match="indefinite, with eigenvalues from -"):
        solve(svm_dual(lambda v: cp.quad_form(v, cp.psd_wrap(problem.K)), problem.y))


@pytest.mark.parametrize("solver", ["scs", "clarabel", "ecos", "native"])
def test_a_matrix_parameter_is_read_anew(problem, solver):
    P = cp.Parameter(problem.K.shape, PSD=True)
    program = svm_dual(lambda v: cp.quad_form(v, P), problem.y)
    for K in (problem.K, problem.tanh):
        P.value = problem.flipped(K)
        expected = solve(KreinDual().program(problem.task(K))).objective
        assert solve(program, solver).objective == pytest.approx(expected, rel=2e-5)


@pytest.mark.parametrize("solver", ["osqp", "clarabel"])
def test_solves_start_cold_and_no_option_lingers(problem, solver):
    program = problem.state(KreinDual())
    first = solve(program, solver)
    with pytest.warns(ConvergenceWarning):
        solve(program, solver, solver_options={"max_iter": 1})
    again = solve(program, solver)
    assert (again.status, again.iterations) == ("optimal", first.iterations)


@pytest.mark.parametrize("solver", ALL)
def test_the_scale_of_the_kernel_does_not_matter(problem, solver):
    expected = solve(problem.state(KreinDual(C=3))).objective
    for scale in (1e-6, 1e6):
        scaled = solve(problem.state(KreinDual(C=3 / scale), scale), solver)
        assert scaled.objective * scale == pytest.approx(expected, rel=2e-5)
    hard_margin = solve(problem.state(KreinDual(C=1e4))).objective
    assert solve(problem.state(KreinDual(), 1e6), solver).objective * 1e6 == pytest.approx(
        hard_margin, rel=2e-5
    )


@pytest.mark.parametrize("solver", ALL[1:])
def test_a_huge_kernel_in_the_linear_program(problem, solver):
    expected = solve(problem.state(LPSVM(C=2))).objective
    assert solve(problem.state(LPSVM(C=2e-6), 1e6), solver).objective * 1e6 == pytest.approx(
        expected, rel=2e-5
    )


@pytest.mark.parametrize("solver", ALL)
def test_a_solution_pickles_and_nothing_is_printed(problem, solver, capfd):
    options = {"verbose": 0} if solver in ("osqp", "ecos", "scs", "clarabel") else None
    solution = solve(problem.state(KreinDual(C=1e-3)), solver, max_iter=1e5, solver_options=options)
    assert pickle.loads(pickle.dumps(solution)).certificate == solution.certificate
    assert capfd.readouterr() == ("", "")
