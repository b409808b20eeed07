"""The solver registry, the one way to solve a statement, and what a backend of your own needs."""

from kreinopt.solvers._backend import Answer, Backend, Settings, Status
from kreinopt.solvers._certificate import Certificate
from kreinopt.solvers._cones import Cones
from kreinopt.solvers._conic import ConicProblem
from kreinopt.solvers._cvxpy import CvxpyBackend
from kreinopt.solvers._registry import available_solvers, register_solver
from kreinopt.solvers._solution import Solution
from kreinopt.solvers._solve import solve

__all__ = [
    "Answer",
    "Backend",
    "Certificate",
    "Cones",
    "ConicProblem",
    "CvxpyBackend",
    "Settings",
    "Solution",
    "Status",
    "available_solvers",
    "register_solver",
    "solve",
]
