import cvxpy as cp
import numpy as np

from kreinopt.formulations import KreinPrimal, Program, Task


class FairPrimal(KreinPrimal):
    """The Kreĭn SVM in which each group's mean training score is within ε of the mean over all samples.

    It is `FairDual` with no derivation. Call `fit(K, y, group=...)`. New points need no group.
    """

    sample_data = ("group",)
    epsilon: float = 0.05

    def program(self, task: Task) -> Program:
        base, group = super().program(task), task.data["group"]
        members = np.unique(group)[:, None] == group
        gaps = members / members.sum(axis=1, keepdims=True) - 1 / len(group)
        return base.subject_to(fair=cp.abs(gaps @ base.function.scores) <= self.epsilon)
