import cvxpy as cp

from kreinopt.errors import InputError
from kreinopt.formulations import Formulation, Multiplier, Program, Task


class NuDual(Formulation):
    """The ν form of the Kreĭn SVM: ν bounds the share of margin errors above, and of support below.

        min ½ vᵀ|K|v    subject to    0 ≤ α ≤ weight,  yᵀα = 0,  1ᵀα ≥ ν Σ weight

    with v = y∘α. It is feasible up to ν = twice the smaller class's share. The margin ρ is the multiplier
    of the last constraint.

    New points: f(x) = (k(x)ᵀ U sign(D) Uᵀ v + b) / ρ, so that one-vs-rest scores share a scale.
    """

    nu: float = 0.5

    def program(self, task: Task) -> Program:
        K, y = task.gram, task.y
        alpha = cp.Variable(len(y))
        v = cp.multiply(y, alpha)
        balance, total = y @ alpha == 0, cp.sum(alpha) >= self.nu * task.weight.sum()

        def rho() -> float:
            return float(total.dual_value) or 1.0  # a small ν can leave no margin at all

        return Program(
            objective=K.quad(v) / 2,
            variables={"alpha": alpha},
            constraints={
                "alpha_lower": alpha >= 0,
                "alpha_upper": alpha <= task.weight,
                "label_balance": balance,
                "alpha_total": total,
            },
            coef=lambda: K.map_back(v).value / rho(),
            intercept=lambda: balance.dual_value / rho(),
            report={"rho": Multiplier("alpha_total")},
        )

    def check_parameters(self) -> None:
        if not 0 < self.nu <= 1:
            raise InputError(f"nu must be above 0 and at most 1, not {self.nu!r}.")
