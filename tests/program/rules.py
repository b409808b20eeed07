"""A problem with new points, and statements made by editing."""

import cvxpy as cp
import numpy as np
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

from kreinopt import KernelClassifier
from kreinopt.formulations import KreinDual

X = np.random.default_rng(3).uniform(-2, 2, (120, 2))
_tent = np.maximum(0, 1 - cdist(X, X[:60], "cityblock") / 1.4)
K, K_NEW = _tent[:60], _tent[60:]
Y = np.where(np.linalg.norm(X[:60], axis=1) < 1.2, 1.0, -1.0)
D, U = np.linalg.eigh(K)
FLIPPED, CLIPPED = (U * np.abs(D)) @ U.T, (U * np.maximum(D, 0)) @ U.T
FACTOR = U * np.sqrt(np.abs(D))


def libsvm(treated=np.abs(D), C=1.0):  # noqa: B008
    """The new points' scores under the SVM on U diag(treated) Uᵀ."""
    svm = SVC(C=C, kernel="precomputed", tol=1e-9).fit((U * treated) @ U.T, Y)
    return svm.decision_function(K_NEW @ (U * treated / D) @ U.T)


def edited(edit, parent=KreinDual, **parameters):
    """`edit` gets the parent's program and the task."""

    class Edited(parent):
        def program(self, task):
            return edit(super().program(task), task)

    return Edited(**parameters)


def edited_dual(edit, parent=KreinDual, **parameters):
    """`edit` gets the parent's program, α, v and the Gram."""

    def by_parts(base, task):
        alpha = base.variables["alpha"]
        return edit(base, alpha, cp.multiply(task.y, alpha), task.gram)

    return edited(by_parts, parent, **parameters)


def fitted(formulation, **arguments):
    return KernelClassifier(formulation, tol=1e-7).fit(K, Y, **arguments)


def scores(formulation):
    return fitted(formulation).decision_function(K_NEW)
