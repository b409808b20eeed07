import cvxpy as cp
import numpy as np

from kreinopt.formulations import Formulation, Multiplier, Program, Task


class ProxyKernelDual(Formulation):
    """Luss and d'Aspremont's SVM, which takes K for a noisy view of a positive semi-definite proxy kernel.

        min ρ ‖A₊‖² − 1ᵀα    subject to    0 ≤ α ≤ C·weight,  yᵀα = 0,    with A = K + vvᵀ/4ρ and v = y∘α

    The proxy A₊ is the least S ⪰ A in the Frobenius norm, so this is a semidefinite program, for up to about
    a hundred samples. The paper is transductive. Here a new point, whose v is 0, is projected as in `ClipDual`.
    """

    C: float = 1.0
    rho: float = 1.0

    def program(self, task: Task) -> Program:
        K, y, n = task.gram.matrix, task.y, len(task.y)
        alpha, S = cp.Variable(n, bounds=[0, self.C * task.weight]), cp.Variable((n, n), symmetric=True)
        v = cp.multiply(y, alpha)[:, None]

        def coef() -> np.ndarray:
            values, vectors = np.linalg.eigh(K + v.value @ v.value.T / (4 * self.rho))
            return vectors @ ((values > 0) * (y * alpha.value @ vectors))

        return Program(
            objective=self.rho * cp.sum_squares(S) - cp.sum(alpha),
            variables={"alpha": alpha, "proxy": S},
            constraints={
                "above": cp.bmat([[S - K, v], [v.T, np.array([[4 * self.rho]])]]) >> 0,
                "balance": y @ alpha == 0,
            },
            coef=coef,
            intercept=Multiplier("balance"),
        )
