import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from kreinopt.errors import FormulationError
from kreinopt.formulations import Alternation, Program
from kreinopt.solvers import solve


def step(own, other, peak):
    """(a − 1)² + (b − 2)² + (a − b)², whose minimum is at a = 4/3, b = 5/3."""

    def program(state):
        x = cp.Variable()
        objective = (x - peak) ** 2 + (state[other] - (3 - peak)) ** 2 + (x - state[other]) ** 2
        return Program(objective=objective, variables={own: x}, constraints={f"{own}_cap": x <= 5 * peak - 4})

    return program


BASE = Alternation(start={"b": np.array(0.0)}, steps=[step("a", "b", 1), step("b", "a", 2)])


@pytest.mark.parametrize(
    ("edited", "a", "b"),
    [
        (BASE, 1, 1.5),
        (BASE.without("a_cap"), 4 / 3, 5 / 3),
        (BASE.subject_to(low=lambda x: x["a"] <= 0, high=lambda x: x["b"] <= 0.5), 0, 0.5),
        (BASE.plus(lambda x: 3 * x["a"] + x["b"] ** 2), 0.1, 0.7),
    ],
)
def test_edits_reach_every_step(edited, a, b):
    values = solve(edited, tol=1e-8).values
    assert_allclose([values["a"], values["b"]], [a, b], atol=1e-3)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda: BASE.plus(cp.Variable()), "takes a function of them"),
        (lambda: BASE.subject_to(cap=cp.Variable() <= 1), "takes a function of them"),
        (lambda: BASE.plus(lambda x: x["c"]), "uses 'c', and this step knows only b, a"),
        (lambda: BASE.without("nope"), "No constraint is named 'nope'"),
    ],
)
def test_mistakes_are_named(edit, message):
    with pytest.raises(FormulationError, match=message):
        solve(edit())
