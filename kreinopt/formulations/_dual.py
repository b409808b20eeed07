from collections.abc import Callable

import cvxpy as cp

from kreinopt.program import Multiplier, Program, Task


def svm_dual(
    task: Task, C: float, quad: Callable[[cp.Expression], cp.Expression]
) -> tuple[Program, cp.Expression]:
    """min ½ quad(v) − 1ᵀα subject to 0 ≤ α ≤ C·weight and yᵀα = 0; and v = y∘α, from which to state `coef`."""
    y, alpha = task.y, cp.Variable(len(task.y))
    v = cp.multiply(y, alpha)
    return Program(
        objective=quad(v) / 2 - cp.sum(alpha),
        variables={"alpha": alpha},
        constraints={
            "alpha_lower": alpha >= 0,
            "alpha_upper": alpha <= C * task.weight,
            "label_balance": y @ alpha == 0,
        },
        intercept=Multiplier("label_balance"),
    ), v
