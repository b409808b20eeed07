import cvxpy as cp

from kreinopt.formulations import ConvexConcave, Formulation, Program, Task


class RampSVM(Formulation):
    """The Kreĭn SVM with the ramp loss, on which a sample far on the wrong side has no pull.

        min ½ ‖f‖² + C Σ weight_i · [max(0, 1 − y_i f(x_i)) − max(0, floor − y_i f(x_i))]

    The loss is the hinge until the margin falls to `floor`, and flat from there. It is not convex: the result
    is the stationary point that is reached from the SVM. New points: as in `KreinPrimal`.
    """

    C: float = 1.0
    floor: float = -1.0

    def program(self, task: Task) -> ConvexConcave:
        f = task.gram.function()
        margins, price = cp.multiply(task.y, f.scores), self.C * task.weight
        svm = Program(objective=f.squared_norm / 2 + price @ cp.pos(1 - margins), function=f)
        return ConvexConcave(svm, -price @ cp.pos(self.floor - margins))
