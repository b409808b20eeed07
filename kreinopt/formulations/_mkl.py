"""What the multiple kernel learning statements share: the SVM dual on a weighted sum of kernels."""

import cvxpy as cp
import numpy as np

from kreinopt.errors import InputError
from kreinopt.formulations._base import SoftMargin
from kreinopt.formulations._mkl_kernels import SPECTRA, PSDKernels
from kreinopt.program import Multiplier, Program, Task


class WeightedDual(SoftMargin):
    """K̃_m is K_m made positive semi-definite by `spectrum`: "clip", "flip", "shift" or "square".

    New points meet the original kernels: f(x) = Σ d_m k_m(x)ᵀ P_m v + b, where v = y∘α and P_m is the
    treatment's map, as in `ClipDual`, `KreinDual`, `ShiftDual` and `SquareDual`.
    """

    takes_stack = True
    spectrum: str = "clip"

    def check_parameters(self) -> None:
        super().check_parameters()
        if not isinstance(self.spectrum, str) or self.spectrum not in SPECTRA:
            raise InputError(
                f"Unknown spectrum treatment {self.spectrum!r}. Choose from: {', '.join(SPECTRA)}."
            )

    def kernels(self, task: Task) -> PSDKernels:
        return PSDKernels.of(task.gram, self.spectrum)

    def dual(self, task: Task, d: np.ndarray) -> Program:
        """The SVM dual on Σ d_m K̃_m, for fixed weights d."""
        K, y = self.kernels(task), task.y
        alpha = cp.Variable(len(y))
        v = cp.multiply(y, alpha)
        return Program(
            objective=K.quad(v, d) / 2 - cp.sum(alpha),
            variables={"alpha": alpha},
            constraints={
                "alpha_lower": alpha >= 0,
                "alpha_upper": alpha <= self.C * task.weight,
                "label_balance": y @ alpha == 0,
            },
            coef=lambda: K.map_back(y * alpha.value, d),
            intercept=Multiplier("label_balance"),
            report={"d": d},
        )
