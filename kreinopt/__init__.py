"""Learning from similarities that are not positive semi-definite."""

from typing import TYPE_CHECKING

from kreinopt._lazy import lazy_exports

if TYPE_CHECKING:
    from kreinopt.estimators._askf import ASKFClassifier
    from kreinopt.estimators._check import check_formulation
    from kreinopt.estimators._cv import ASKFClassifierCV, KernelClassifierCV, KreinSVCCV
    from kreinopt.estimators._kernel_classifier import KernelClassifier
    from kreinopt.estimators._krein import KreinSVC
    from kreinopt.estimators._lp import LPSVC
    from kreinopt.io._models import load, save

__all__ = [
    "LPSVC",
    "ASKFClassifier",
    "ASKFClassifierCV",
    "KernelClassifier",
    "KernelClassifierCV",
    "KreinSVC",
    "KreinSVCCV",
    "check_formulation",
    "load",
    "save",
]

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "ASKFClassifier": "estimators._askf",
        "ASKFClassifierCV": "estimators._cv",
        "KernelClassifier": "estimators._kernel_classifier",
        "KernelClassifierCV": "estimators._cv",
        "KreinSVC": "estimators._krein",
        "KreinSVCCV": "estimators._cv",
        "check_formulation": "estimators._check",
        "LPSVC": "estimators._lp",
        "load": "io._models",
        "save": "io._models",
    },
)
