"""Functions for primal statements, and terms on matrices."""

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from kreinopt import KernelClassifier
from kreinopt.errors import FormulationError
from kreinopt.formulations import GramStack, KreinPrimal
from kreinopt.gram import Gram
from tests.estimators.oracles import libsvm, problem, tanh_stack, treated

STACK = problem(20, kernel=tanh_stack)[0]
K = STACK[:, :, 0]


def at_random(function):
    rng = np.random.default_rng(0)
    for variable in function.variables.values():
        variable.value = rng.normal(size=variable.shape)
    return function


@pytest.mark.parametrize("columns", [None, 1, 3])
@pytest.mark.parametrize("owner", [Gram(K), GramStack(STACK), GramStack(STACK).pool(12)], ids=type)
def test_coef_and_intercept_give_the_scores(owner, columns):
    f = at_random(owner.function(columns=columns, offset=5.0))
    kernels = K if isinstance(owner, Gram) else STACK
    scores = np.tensordot(kernels, f.coef.value, kernels.ndim - 1) + f.intercept.value
    assert_allclose(f.scores.value, scores, atol=1e-8)
    assert_allclose(f.intercept.value, f.variables["b"].value + 5)
    assert f.norm.value**2 == pytest.approx(f.squared_norm.value)


def test_the_norm_is_that_of_the_flipped_kernel():
    f = at_random(Gram(K).function(intercept=False))
    assert f.squared_norm.value == pytest.approx(f.coef.value @ treated(K)[0] @ f.coef.value)
    assert list(f.variables) == ["z"] and f.intercept.value == 0


def test_terms_take_matrices_and_share_one_kernel():
    W, gram = cp.Variable((20, 3), value=np.random.default_rng(0).normal(size=(20, 3))), Gram(K)
    flipped, test_map = treated(K)
    assert_allclose((gram @ W).value, K @ W.value)
    assert_allclose(gram.map_back(W).value, test_map @ W.value, atol=1e-9)
    assert gram.quad(W).value == pytest.approx(np.trace(W.value.T @ flipped @ W.value))
    assert len({id(term.matrix) for term in gram.quad(W).args}) == 1


def test_an_offset_of_the_wrong_shape():
    with pytest.raises(FormulationError, match="one for each column"):
        Gram(K).function(columns=3, offset=[1, 2])


def test_the_hinge_primal_is_libsvm_on_the_flipped_kernel():
    K, y, K_test, _ = problem()
    weight = np.linspace(0.5, 2, len(y))
    scores, dual_objective = libsvm(K, y, K_test, 3, sample_weight=weight)
    model = KernelClassifier(KreinPrimal(C=3), tol=1e-8).fit(K, y, sample_weight=weight)
    assert model.solutions_[0].objective == pytest.approx(-dual_objective, rel=1e-5)
    assert_allclose(model.decision_function(K_test), scores, atol=2e-3)
