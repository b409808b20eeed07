import cvxpy as cp
import numpy as np

from kreinopt.formulations import KreinDual, Program, Task


class FairDual(KreinDual):
    """The Kreĭn SVM in which each group's mean training score is within ε of the mean over all samples.

    The primal gains |Aᵀf| ≤ ε, where f holds the training scores and column g of A is the mean over group g
    less the mean over all. Its multipliers μ join the dual:

        min ½ vᵀ|K|v − 1ᵀα + ε ‖μ‖₁    subject to    0 ≤ α ≤ C·weight,  yᵀα = 0,    with v = y∘α − Aμ

    Call `fit(K, y, group=...)`. New points need no group: f(x) = k(x)ᵀ U sign(D) Uᵀ v + b.
    """

    sample_data = ("group",)
    epsilon: float = 0.05

    def program(self, task: Task) -> Program:
        base = super().program(task)
        group = task.data["group"]
        members = group[:, None] == np.unique(group)
        A = members / members.sum(axis=0) - 1 / len(group)
        # Split into two signs, ‖μ‖₁ needs only bounds, however many groups there are.
        above, below = cp.Variable(A.shape[1]), cp.Variable(A.shape[1])
        fair = base.with_v(lambda v: v - A @ (above - below)).plus(self.epsilon * cp.sum(above + below))
        fair = fair.replace(variables={**base.variables, "mu_above": above, "mu_below": below})
        return fair.subject_to(above_lower=above >= 0, below_lower=below >= 0)
