"""Similarities between vectors, fingerprints and graphs, and transforms of proximity matrices."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.kernels.graphs import BagOfPaths, path_kernel_grid
    from kreinopt.kernels.molecules import Molecules, fingerprints_from_smiles
    from kreinopt.kernels.transforms import (
        DoubleCenterer,
        KernelNormalizer,
        KernelStack,
        KernelTransformer,
        MultiViewData,
        SpectrumReport,
        View,
        diagonal_of,
        matrices,
        naming,
        spectrum_report,
        symmetrized,
    )
    from kreinopt.kernels.vectors import FINGERPRINT_SIMILARITIES, FingerprintKernel

__all__ = [
    "FINGERPRINT_SIMILARITIES",
    "BagOfPaths",
    "DoubleCenterer",
    "FingerprintKernel",
    "KernelNormalizer",
    "KernelStack",
    "Molecules",
    "MultiViewData",
    "SpectrumReport",
    "View",
    "fingerprints_from_smiles",
    "path_kernel_grid",
    "spectrum_report",
]

__getattr__, __dir__ = lazy_exports(__name__)
