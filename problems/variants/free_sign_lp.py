import cvxpy as cp

from kreinopt.formulations import LPSVM, Program, Task


class FreeSignLPSVM(LPSVM):
    """The 1-norm SVM: LP-SVM in which a sample may also vote against its own class.

        min ‖w‖₁ + C Σ weight·ξ    subject to    y_i (Σ_j w_j y_j S_ij + b) ≥ 1 − ξ_i,  ξ ≥ 0

    New points: f(x) = Σ_j w_j y_j S(x, x_j) + b.
    """

    def program(self, task: Task) -> Program:
        base = super().program(task)
        w, xi = base.variables["w"], base.variables["xi"]
        return base.without("w_lower").replace(objective=cp.norm1(w) + self.C * (task.weight @ xi))
