import numpy as np

from kreinopt.formulations._krein import KreinDual


class ClipDual(KreinDual):
    """The SVM dual on U max(D, 0) Uᵀ, the nearest positive semi-definite matrix.

    New points are projected on the eigenvectors that are kept: f(x) = k(x)ᵀ U [D > 0] Uᵀ v + b.
    """

    def treat(self, eigenvalues: np.ndarray) -> np.ndarray:
        return np.maximum(eigenvalues, 0)
