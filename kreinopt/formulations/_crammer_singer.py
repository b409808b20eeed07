import cvxpy as cp

from kreinopt.formulations._base import SoftMargin
from kreinopt.gram import Gram
from kreinopt.program import Program, Task


class CrammerSinger(SoftMargin):
    """The SVM on all classes at once: a sample's own class must lead every other by 1.

        min ½ Σ_k ‖f_k‖² + C Σ weight_i (max_k (f_k(x_i) + [k ≠ y_i]) − f_{y_i}(x_i))    subject to    Σ_k b_k = 0

    f_k(x) = k(x)ᵀw_k + b_k, with ‖f_k‖² = w_kᵀ|K|w_k. Source: Crammer and Singer (2001), who have no intercepts.
    The loss is blind to a common shift of them, which the row fixes.
    """

    joint = True

    def program(self, task: Task[Gram]) -> Program:
        f = task.gram.function(columns=task.y.shape[1])
        own = cp.sum(cp.multiply(task.y > 0, f.scores), axis=1)
        loss = cp.max(f.scores + (task.y < 0), axis=1) - own
        return Program(
            objective=f.squared_norm / 2 + self.C * (task.weight @ loss),
            constraints={"intercept_sum": cp.sum(f.intercept) == 0},
            function=f,
        )
