"""The scikit-learn estimators. Import them from `kreinopt` itself."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.estimators._askf import ASKFClassifier, ASKFRegressor
    from kreinopt.estimators._check import check_formulation
    from kreinopt.estimators._classes import Classes, StatementClassifier, labels_of
    from kreinopt.estimators._cv import ASKFClassifierCV, KernelClassifierCV, KreinSVCCV
    from kreinopt.estimators._fits import Fit
    from kreinopt.estimators._kernel_classifier import KernelClassifier
    from kreinopt.estimators._kinds import kind_for, machine_for
    from kreinopt.estimators._krein import KreinSVC
    from kreinopt.estimators._logistic import (
        KreinLogisticRegression,
        KreinLogisticRegressionCV,
        LogisticClassifier,
    )
    from kreinopt.estimators._lp import LPSVC
    from kreinopt.estimators._machine import KernelMachine
    from kreinopt.estimators._mkl import AverageMKL, EasyMKL, SimpleMKL
    from kreinopt.estimators._nearest import NearestNeighbour
    from kreinopt.estimators._novelty import (
        Inliers,
        KernelNoveltyDetector,
        KreinOneClassSVM,
        StatementDetector,
    )
    from kreinopt.estimators._plain import to_cvxpy
    from kreinopt.estimators._regressors import KernelRegressor, KernelRegressorCV, KreinSVR
    from kreinopt.estimators._ridge import KreinRidge, KreinRidgeCV
    from kreinopt.estimators._similarity import (
        Function,
        Precomputed,
        Similarity,
        Transformed,
        is_pairwise,
        similarity_of,
    )
    from kreinopt.estimators._training import Training, TrainingSet
    from kreinopt.estimators._values import StatementRegressor, Values

__getattr__, __dir__ = lazy_exports(__name__)
