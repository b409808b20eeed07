import pytest

from kreinopt.gram import _eigen
from tests.estimators.oracles import problem, tanh_stack


@pytest.fixture
def binary():
    return problem()


@pytest.fixture
def three_classes():
    return problem(classes=3)


@pytest.fixture
def stack():
    return problem(40, kernel=tanh_stack)


@pytest.fixture
def decompositions(monkeypatch):
    """The size of each matrix that is decomposed in full."""
    sizes, original = [], _eigen.all_pairs
    monkeypatch.setattr(_eigen, "all_pairs", lambda matrix: sizes.append(len(matrix)) or original(matrix))
    return sizes
