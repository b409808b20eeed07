import numpy as np

from kreinopt.formulations import KreinDual


class PartialFlipDual(KreinDual):
    """Between clipping (θ = 0) and flipping (θ = 1): a negative eigenvalue λ becomes θ|λ|.

        min ½ vᵀ U g(D) Uᵀ v − 1ᵀα    subject to    0 ≤ α ≤ C·weight,  yᵀα = 0,    with g(λ) = max(λ, −θλ)

    New points: f(x) = k(x)ᵀ U (g(D) / D) Uᵀ v + b.
    """

    theta: float = 0.5

    def treat(self, eigenvalues: np.ndarray) -> np.ndarray:
        return np.where(eigenvalues < 0, -self.theta * eigenvalues, eigenvalues)
