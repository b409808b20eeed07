import cvxpy as cp

from kreinopt.formulations._krein import KreinDual
from kreinopt.gram import Gram
from kreinopt.program import Program, Task


class ShiftDual(KreinDual):
    """The SVM dual on K + cI, where c = max(0, −λ_min).

    Only self-similarities change, so new points need no map: f(x) = k(x)ᵀ v + b.
    """

    def program(self, task: Task[Gram]) -> Program:
        base = super().program(task)
        alpha = base.variables["alpha"]
        v = cp.multiply(task.y, alpha)
        return base.replace(objective=task.gram.shifted_quad(v) / 2 - cp.sum(alpha), coef=v)
