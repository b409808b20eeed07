import numpy as np

from kreinopt.formulations._mkl import WeightedDual
from kreinopt.formulations._mkl_kernels import PSDKernels
from kreinopt.gram import GramStack
from kreinopt.program import Program, Task


class AverageMKLDual(WeightedDual):
    """AverageMKL: the SVM dual on the mean of the kernels.

        min ½ vᵀK̃v − 1ᵀα    subject to    0 ≤ α ≤ C·weight,  yᵀα = 0

    with v = y∘α. Only the mean has to be positive semi-definite, so K̃ is the mean after `spectrum`.
    With "flip" this is the Kreĭn SVM on the mean.

    New points: f(x) = Σ k_m(x)ᵀ P v / M + b, where P is the treatment's map.
    """

    def kernels(self, task: Task[GramStack]) -> PSDKernels:
        return PSDKernels.of(task.gram, self.spectrum, averaged=True)

    def program(self, task: Task[GramStack]) -> Program:
        M = task.gram.shape[2]
        return self.dual(task, np.ones(1)).replace(report={"d": np.full(M, 1 / M)})
