import cvxpy as cp
import numpy as np
from scipy import sparse

from kreinopt.formulations import KreinPrimal, Program, Task


class LaplacianSVM(KreinPrimal):
    """The Kreĭn SVM that also learns from unlabelled samples: neighbours should have like scores.

        min ½ ‖f‖² + C Σ weight_i · max(0, 1 − y_i f(x_i)) + (γ/2) Σ_{i~j} (f(x_i) − f(x_j))²

    i ~ j if either is among the other's nearest, by k(x, x) + k(z, z) − 2k(x, z). The last sum is fᵀLf with
    the graph's Laplacian L, and covers all samples. Unlabelled ones have weight 0, and so no hinge.

    Fit it with `KernelClassifier(LaplacianSVM(), unlabelled=-1)`. New points: as in `KreinPrimal`.
    """

    gamma: float = 1.0
    n_neighbours: int = 6

    def program(self, task: Task) -> Program:
        base = super().program(task)
        differences = edges_of(task.gram.matrix, self.n_neighbours) @ base.function.scores
        return base.plus(self.gamma / 2 * cp.sum_squares(differences))


def edges_of(K: np.ndarray, n_neighbours: int) -> sparse.csr_array:
    """A row for each edge, with +1 and −1 at its two ends."""
    distances = K.diagonal() - 2 * K  # a row's own k(x, x) does not change its order
    np.fill_diagonal(distances, np.inf)
    nearest = np.argsort(distances, axis=1, kind="stable")[:, : min(n_neighbours, len(K) - 1)]
    pairs = np.c_[np.repeat(np.arange(len(K)), nearest.shape[1]), nearest.ravel()]
    i, j = np.unique(np.sort(pairs, axis=1), axis=0).T
    identity = sparse.eye_array(len(K), format="csr")
    return identity[i] - identity[j]
