"""Learning from similarities that are not positive semi-definite."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.estimators import (
        LPSVC,
        ASKFClassifier,
        ASKFClassifierCV,
        ASKFRegressor,
        KernelClassifier,
        KernelClassifierCV,
        KernelNoveltyDetector,
        KernelRegressor,
        KernelRegressorCV,
        KreinLogisticRegression,
        KreinLogisticRegressionCV,
        KreinOneClassSVM,
        KreinRidge,
        KreinRidgeCV,
        KreinSVC,
        KreinSVCCV,
        KreinSVR,
        check_formulation,
        to_cvxpy,
    )
    from kreinopt.persistence import load, save
    from kreinopt.studies import export_problem

__all__ = [
    "LPSVC",
    "ASKFClassifier",
    "ASKFClassifierCV",
    "ASKFRegressor",
    "KernelClassifier",
    "KernelClassifierCV",
    "KernelNoveltyDetector",
    "KernelRegressor",
    "KernelRegressorCV",
    "KreinLogisticRegression",
    "KreinLogisticRegressionCV",
    "KreinOneClassSVM",
    "KreinRidge",
    "KreinRidgeCV",
    "KreinSVC",
    "KreinSVCCV",
    "KreinSVR",
    "check_formulation",
    "export_problem",
    "load",
    "save",
    "to_cvxpy",
]

__getattr__, __dir__ = lazy_exports(__name__)
