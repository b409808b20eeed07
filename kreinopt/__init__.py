"""Learning from similarities that are not positive semi-definite."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.estimators import (
        LPSVC,
        ASKFClassifier,
        ASKFClassifierCV,
        KernelClassifier,
        KernelClassifierCV,
        KreinSVC,
        KreinSVCCV,
        check_formulation,
    )
    from kreinopt.persistence import load, save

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

__getattr__, __dir__ = lazy_exports(__name__)
