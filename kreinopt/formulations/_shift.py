import cvxpy as cp

from kreinopt.formulations._krein import KreinDual
from kreinopt.gram import Gram


class ShiftDual(KreinDual):
    """The SVM dual on K + cI, where c = max(0, −λ_min).

    Only self-similarities change, so new points need no map: f(x) = k(x)ᵀ v + b.
    """

    def _quad(self, K: Gram, v: cp.Expression) -> cp.Expression:
        return K.shifted_quad(v)

    def _coef(self, K: Gram, v: cp.Expression) -> cp.Expression:
        return v
