"""Copy this file, rename the class, and edit `program`. Run it to check the statement:

python -m problems.variants.template
"""

import cvxpy as cp

from kreinopt import check_formulation
from kreinopt.formulations import KreinDual, Program, Task


class Template(KreinDual):
    """The Kreĭn SVM with a budget on the multipliers and a ridge. Give your own formula and source here.

        min ½ vᵀ|K|v − 1ᵀα + (ridge/2) ‖α‖²    subject to    0 ≤ α ≤ C·weight,  yᵀα = 0,  1ᵀα ≤ budget

    New points: as in `KreinDual`.
    """

    # Annotated fields are parameters, which a search reaches as formulation__budget. C is inherited.
    budget: float = 20.0
    ridge: float = 0.1

    def program(self, task: Task) -> Program:
        base = super().program(task)  # task has gram, y (±1), weight and data
        alpha = base.variables["alpha"]
        edited = base.plus(self.ridge / 2 * cp.sum_squares(alpha))
        return edited.subject_to(budget=cp.sum(alpha) <= self.budget)


if __name__ == "__main__":
    print(check_formulation(Template()))
