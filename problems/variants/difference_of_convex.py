import cvxpy as cp

from kreinopt.formulations import ConvexConcave, Formulation, Program, Task


class IndefinitePrimal(Formulation):
    """The primal SVM on K itself, as a difference of convex functions (after Xu et al. 2017).

        min ½ wᵀK₊w − ½ wᵀK₋w + C Σ weight_i · max(0, 1 − y_i f(x_i))    subject to    wᵀ|K|w ≤ radius²

    K = K₊ − K₋, and f(x) = k(x)ᵀw + b, for new points too. The radius is a departure: with a negative eigenvalue
    and `radius=None` there is no minimum, since the hinge rises only linearly. The result is stationary.
    """

    C: float = 1.0
    radius: float | None = 10.0

    def program(self, task: Task) -> ConvexConcave:
        f = task.gram.function()
        negative = cp.multiply(task.gram.spectrum.values < 0, f.variables["z"])  # ‖negative‖² = wᵀK₋w
        loss = task.weight @ cp.pos(1 - cp.multiply(task.y, f.scores))
        ball = {} if self.radius is None else {"ball": f.norm <= self.radius}
        flipped = Program(objective=f.squared_norm / 2 + self.C * loss, function=f, constraints=ball)
        return ConvexConcave(flipped, -cp.sum_squares(negative))
