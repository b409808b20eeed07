import cvxpy as cp

from kreinopt.formulations import KreinDual, Program, Task


class SquaredHingeDual(KreinDual):
    """The Kreĭn SVM with the loss C Σ weight·ξ². In the dual, a diagonal term takes the upper bound's place.

        min ½ vᵀ|K|v − 1ᵀα + Σ α_i² / (4 C weight_i)    subject to    α ≥ 0,  yᵀα = 0

    New points: as in `KreinDual`.
    """

    def program(self, task: Task) -> Program:
        base = super().program(task)
        alpha = base.variables["alpha"]
        return base.without("alpha_upper").plus(cp.sum(alpha**2 / (4 * self.C * task.weight)))
