from kreinopt.formulations import KreinDual, Program, Task


class MarginDual(KreinDual):
    """The Kreĭn SVM in which sample i asks for a margin m_i of its own: y_i f(x_i) ≥ m_i − ξ_i.

        min ½ vᵀ|K|v − mᵀα    subject to    0 ≤ α ≤ C·weight,  yᵀα = 0

    Call `fit(K, y, margin=...)`. New points: as in `KreinDual`.
    """

    sample_data = ("margin",)

    def program(self, task: Task) -> Program:
        base = super().program(task)
        return base.plus((1 - task.data["margin"]) @ base.variables["alpha"])
