import cvxpy as cp

from kreinopt.formulations import KreinPrimal, Program, Task


class RobustSVM(KreinPrimal):
    """The SVM for samples that may lie anywhere within a radius r of their place in feature space.

        min ½ ‖f‖² + C Σ weight_i · max(0, 1 − y_i f(x_i) + r ‖f‖)

    The worst place lowers a margin by r ‖f‖, which makes this a second-order cone program.
    """

    radius: float = 0.1

    def program(self, task: Task) -> Program:
        f, norm = task.gram.function(self.treat), cp.Variable()
        loss = self.loss(cp.multiply(task.y, f.scores) - self.radius * norm)
        objective = f.squared_norm / 2 + self.C * (task.weight @ loss)
        return Program(objective=objective, constraints={"cone": f.norm <= norm}, function=f)
