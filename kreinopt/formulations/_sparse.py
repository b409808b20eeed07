import numpy as np
import scipy.linalg

from kreinopt.formulations._krein import KreinDual
from kreinopt.gram import Gram
from kreinopt.program import Program, Rule, Task

# Solvers put α on its bound where the certificate allows; this catches the dust that may be left.
_SUPPORT = 1e-6
# K[:, sv] is often rank deficient, and without a cut the coefficients reach 1e10.
_RANK = 1e-8


class SparseKreinDual(KreinDual):
    """The Kreĭn SVM, refitted on its support vectors sv = {i : α_i > 0}.

        min ‖K[:, sv] w − |K| v‖    over w, by pivoted QR

    Source: Loosli (2016), equation 8. New points: f(x) = k(x)[sv]ᵀ w + b, with the same b.
    """

    def program(self, task: Task[Gram]) -> Program:
        base = super().program(task)
        U, D = task.gram.spectrum.vectors, task.gram.spectrum.values

        def refit(dense: Rule) -> Rule:
            alpha = np.asarray(base.variables["alpha"].value)
            sv = np.flatnonzero(alpha > _SUPPORT * alpha.max())
            w = np.zeros(len(alpha))
            if sv.size and D.size:
                # Both sides lie in the span of U, so the residual is the same in that basis.
                target = D * (dense.coef @ U)
                Qt_target, R, pivots = scipy.linalg.qr_multiply((U[sv] * D).T, target, pivoting=True)
                rank = np.sum(np.abs(R.diagonal()) > _RANK * abs(R[0, 0]))
                w[sv[pivots[:rank]]] = scipy.linalg.solve_triangular(R[:rank, :rank], Qt_target[:rank])
            return dense.replace(coef=w)

        return base.replace(adjust=refit)
