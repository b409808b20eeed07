import cvxpy as cp

from kreinopt.formulations import KreinPrimal


class Logistic(KreinPrimal):
    """Kernel logistic regression in Kreĭn space. Its scores are log-odds.

        min ½ ‖f‖² + C Σ weight_i · log(1 + exp(−y_i f(x_i)))

    New points: f(x) = k(x)ᵀw + b, as for every primal.
    """

    def loss(self, margins: cp.Expression) -> cp.Expression:
        return cp.logistic(-margins)
