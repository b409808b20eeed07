"""Similarities between vectors, fingerprints and graphs, and transforms of proximity matrices."""

from typing import TYPE_CHECKING

from kreinopt._lazy import lazy_exports

if TYPE_CHECKING:
    from kreinopt.kernels._bag_of_paths import BagOfPaths
    from kreinopt.kernels._fingerprints import FINGERPRINT_SIMILARITIES, FingerprintKernel
    from kreinopt.kernels._path_grid import path_kernel_grid
    from kreinopt.kernels._proximity import DoubleCenterer, KernelNormalizer
    from kreinopt.kernels._report import SpectrumReport, spectrum_report
    from kreinopt.kernels._smiles import Molecules, fingerprints_from_smiles
    from kreinopt.kernels._view import View
    from kreinopt.kernels._views import KernelStack, MultiViewData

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

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "FINGERPRINT_SIMILARITIES": "_fingerprints",
        "BagOfPaths": "_bag_of_paths",
        "DoubleCenterer": "_proximity",
        "FingerprintKernel": "_fingerprints",
        "KernelNormalizer": "_proximity",
        "KernelStack": "_views",
        "Molecules": "_smiles",
        "MultiViewData": "_views",
        "SpectrumReport": "_report",
        "View": "_view",
        "fingerprints_from_smiles": "_smiles",
        "path_kernel_grid": "_path_grid",
        "spectrum_report": "_report",
    },
)
