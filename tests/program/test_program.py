import pickle

import cvxpy as cp
import numpy as np
import pytest
from sklearn.base import clone

from kreinopt import KernelClassifier
from kreinopt.errors import FormulationError
from kreinopt.formulations import KreinDual, Multiplier, Program, Task
from kreinopt.gram import Gram
from kreinopt.solvers import solve


@pytest.fixture
def base():
    return KreinDual(C=10).program(Task(Gram([[1, 2], [2, 1]]), np.array([1.0, -1.0]), np.ones(2)))


class Tighter(KreinDual):
    C = 0.5
    budget: float = 3.0


def test_a_hand_solved_problem(base):
    # |K| = [[2, 1], [1, 2]], so the objective is α² − 2α at α₁ = α₂ = α.
    solution = solve(base)
    assert solution.objective == pytest.approx(-1)
    np.testing.assert_allclose(solution.values["alpha"], 1)
    np.testing.assert_allclose(base.coef.value, [-1, 1])


def test_edits_leave_the_original_alone(base):
    alpha = base.variables["alpha"]
    capped = base.without("alpha_upper").subject_to(alpha_upper=alpha <= 0.5).plus(3)
    assert solve(capped).objective == pytest.approx(3 - 0.75)
    assert solve(base).objective == pytest.approx(-1)


def test_it_prints_by_name(base):
    assert "quad(<2> * alpha, |K|)" in str(base)
    assert "<2> @ alpha == 0   [label_balance]" in str(base)


def test_fields_are_parameters_and_a_plain_assignment_changes_a_default():
    assert Tighter().get_params() == {"C": 0.5, "budget": 3.0}
    assert KreinDual().C == 1.0
    assert pickle.loads(pickle.dumps(clone(Tighter(budget=2)))).budget == 2


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda p, a: p.subject_to(alpha_upper=a <= 1), "named 'alpha_upper' already"),
        (lambda p, a: p.without("nope"), "There are: alpha_lower"),
        (lambda p, a: p.subject_to(constant=1 <= 2), "'constant' must be one cvxpy constraint, not a bool"),
        (lambda p, a: p.plus(a), r"scalar.*shape \(2,\)"),
        (lambda p, a: p.replace(objective=cp.Minimize(p.objective)), "no cp.Minimize"),
        (lambda p, a: p.plus(-cp.norm1(a)), r"not convex.*because of: -\(norm1\(alpha\)\)\nA concave term"),
        (lambda p, a: p.plus(2 * cp.sum(cp.sqrt(cp.square(a) + 1))), r"because of: Power\(Power\(alpha"),
        (lambda p, a: p.subject_to(shell=cp.norm(a) >= 1), "constraint 'shell' is not convex"),
        (lambda p, a: p.subject_to(pick=a == cp.Variable(2, boolean=True)), "integer or boolean"),
        (lambda p, a: p.subject_to(cap=a <= np.array([1, np.nan])), "NaN"),
        (lambda p, a: p.plus(cp.Parameter(name="price") * cp.sum(a)), "price"),
        (lambda p, a: p.plus(Gram(np.eye(3)).quad(a)), r"shape \(3,\), not one of shape \(2,\)"),
        (lambda p, a: Program(objective=cp.Constant(1), variables={}), "no variable"),
    ],
)
def test_mistakes_are_named(base, edit, message):
    with pytest.raises(FormulationError, match=message):
        solve(edit(base, base.variables["alpha"]))


def test_the_quadratic_term_can_stand_in_a_constraint_or_another_function(base):
    alpha, gram = base.variables["alpha"], Gram([[1, 2], [2, 1]])
    term = gram.quad(cp.multiply([1, -1], alpha))
    assert solve(base.subject_to(margin=term <= 0.5)).objective == pytest.approx(-0.75, rel=1e-4)
    assert solve(base.replace(objective=cp.maximum(term, 2) - cp.sum(alpha))).objective == pytest.approx(
        0, abs=1e-5
    )


def test_a_removed_constraint_has_multiplier_zero_and_a_misspelt_one_is_refused():
    K, y = np.array([[1, 2], [2, 1]]), [0, 1]

    class Edited(KreinDual):
        misspelt: bool = False

        def program(self, task):
            base = super().program(task)
            return (
                base.replace(intercept=Multiplier("balanse"))
                if self.misspelt
                else base.without("label_balance")
            )

    assert KernelClassifier(Edited()).fit(K, y).intercept_ == [0]
    with pytest.raises(FormulationError, match=r"balanse.*names no constraint"):
        KernelClassifier(Edited(misspelt=True)).fit(K, y)
