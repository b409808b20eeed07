from kreinopt.formulations import KreinDual, Program, Task


class NoInterceptDual(KreinDual):
    """The Kreĭn SVM with b = 0. The intercept was the multiplier of yᵀα = 0, and goes with it.

        min ½ vᵀ|K|v − 1ᵀα    subject to    0 ≤ α ≤ C·weight

    New points: f(x) = k(x)ᵀ U sign(D) Uᵀ v.
    """

    def program(self, task: Task) -> Program:
        return super().program(task).without("label_balance")
