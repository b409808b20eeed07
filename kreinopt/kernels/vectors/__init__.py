"""Similarities between vectors."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.kernels.vectors._fingerprints import FINGERPRINT_SIMILARITIES, FingerprintKernel

__getattr__, __dir__ = lazy_exports(__name__)
