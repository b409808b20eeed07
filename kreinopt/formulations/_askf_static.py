import numpy as np

from kreinopt.formulations._pooled import PooledDual
from kreinopt.gram import GramStack
from kreinopt.program import Program, Task


class StaticASKF(PooledDual):
    """ASKF with the spectrum fixed at t = |l|: convex, with a global optimum.

        min ½ Σ |l_i| u_i² − 1ᵀα    subject to    0 ≤ α ≤ C·weight,  yᵀα = 0

    Q, l, u and the rule for new points are as in `ASKF`. With one kernel this is the Kreĭn SVM.
    """

    def program(self, task: Task[GramStack]) -> Program:
        return self.dual(task, np.abs(task.gram.pool(self.n_components).values))
