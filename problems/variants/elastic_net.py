import cvxpy as cp

from kreinopt.formulations import KreinPrimal, Program, Task


class ElasticNetSVM(KreinPrimal):
    """The Kreĭn SVM with an elastic net on the raw coefficients of f(x) = k(x)ᵀw + b, which makes most of them 0.

        min ½ wᵀ|K|w + λ ‖w‖₁ + C Σ weight_i · loss(y_i f(x_i))

    λ is the parameter `l1`.
    """

    l1: float = 1.0

    def program(self, task: Task) -> Program:
        w, b = cp.Variable(len(task.y)), cp.Variable()
        loss = self.loss(cp.multiply(task.y, task.gram @ w + b))
        objective = task.gram.quad(w) / 2 + self.l1 * cp.norm1(w) + self.C * (task.weight @ loss)
        return Program(objective=objective, variables={"w": w, "b": b}, coef=w, intercept=b)
