"""The one-vs-rest classifiers of Loosli's figures 2 and 3, made cheap enough for thousands of kernels."""

import cvxpy as cp
import numpy as np
from sklearn import config_context
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

from kreinopt import KernelClassifier
from kreinopt.formulations import SparseKreinDual

# In units of 1 / the kernel's variance, which differs by orders of magnitude over a grid. Largest first.
RELATIVE_CS = (1000.0, 30.0, 1.0)


class BothForms(SparseKreinDual):
    """The sparse Kreĭn SVM, which also reports the dense coefficients of the same solve."""

    def program(self, task):
        base = super().program(task)
        return base.replace(
            report={"dense": task.gram.map_back(cp.multiply(task.y, base.variables["alpha"]))}
        )


def krein_predictions(K, y, block, C):
    """The labels from the dense and from the sparse form, and the fitted model."""
    model = KernelClassifier(BothForms(C=C)).fit(K, y)
    scores = (
        block @ np.array([solution.values["dense"] for solution in model.solutions_]).T + model.intercept_
    )
    return model.classes_[scores.argmax(axis=1)], model.predict(block), model


def treated(K, block, treat):
    """K with its eigenvalues treated, and test rows mapped to match."""
    values, vectors = np.linalg.eigh(K)
    kept = np.abs(values) > len(K) * np.finfo(float).eps * np.abs(values).max()
    values, vectors = values[kept], vectors[:, kept]
    return (vectors * treat(values)) @ vectors.T, block @ (vectors * (treat(values) / values)) @ vectors.T


def svm_predictions(K, y, block, Cs):
    """libsvm's labels for each of the falling values `Cs`, for three classes or more."""
    classes, codes = np.unique(y, return_inverse=True)
    scores = np.empty((len(Cs), len(block), len(classes)))
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for k in range(len(classes)):
            svm = None
            for position, C in enumerate(Cs):
                # A solution that stays under the smaller bound is optimal for it too.
                if svm is None or np.abs(svm.dual_coef_).max() > C:
                    svm = SVC(C=C, kernel="precomputed").fit(K, codes == k)
                scores[position, :, k] = block[:, svm.support_] @ svm.dual_coef_[0] + svm.intercept_
    return classes[scores.argmax(axis=2)]


def choose_C(K, y):
    """By three folds, with ties to the largest. libsvm on the flipped spectrum is the Kreĭn SVM."""
    Cs = np.array(RELATIVE_CS) / (K.diagonal().mean() - K.mean())
    correct = np.zeros(len(Cs))
    for train, test in StratifiedKFold(3).split(K, y):
        flipped, block = treated(K[np.ix_(train, train)], K[np.ix_(test, train)], np.abs)
        correct += (svm_predictions(flipped, y[train], block, Cs) == y[test]).sum(axis=1)
    return Cs[correct.argmax()]
