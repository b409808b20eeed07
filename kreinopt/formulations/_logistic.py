import cvxpy as cp

from kreinopt.formulations._base import SoftMargin
from kreinopt.formulations._primal import KreinPrimal
from kreinopt.gram import Gram
from kreinopt.program import Program, Task


class LogisticPrimal(KreinPrimal):
    """Logistic regression on the flipped spectrum. f(x) is the log-odds of y = +1.

    min ½ ‖f‖² + C Σ weight_i · log(1 + exp(−y_i f(x_i)))
    """

    def loss(self, margins: cp.Expression) -> cp.Expression:
        return cp.logistic(-margins)


class MultinomialPrimal(SoftMargin):
    """Logistic regression on all classes at once. The probabilities are the softmax of the f_k(x).

        min ½ Σ_k ‖f_k‖² + C Σ weight_i (log Σ_k exp f_k(x_i) − f_{y_i}(x_i))    subject to    Σ_k b_k = 0

    f_k(x) = k(x)ᵀw_k + b_k, with ‖f_k‖² = w_kᵀ|K|w_k. The loss is blind to a common shift, which the row fixes.
    """

    joint = True

    def program(self, task: Task[Gram]) -> Program:
        f = task.gram.function(columns=task.y.shape[1])
        own = cp.sum(cp.multiply(task.y > 0, f.scores), axis=1)
        loss = cp.log_sum_exp(f.scores, axis=1) - own
        return Program(
            objective=f.squared_norm / 2 + self.C * (task.weight @ loss),
            constraints={"intercept_sum": cp.sum(f.intercept) == 0},
            function=f,
        )
