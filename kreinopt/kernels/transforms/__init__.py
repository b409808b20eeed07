"""From raw proximities to similarities: centring, normalising, views and stacks."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.kernels.transforms._proximity import DoubleCenterer, KernelNormalizer
    from kreinopt.kernels.transforms._report import SpectrumReport, spectrum_report
    from kreinopt.kernels.transforms._stacks import (
        Arrays,
        Meta,
        as_positions,
        diagonal_of,
        empty_stack,
        float_type,
        matrices,
        naming,
        row_blocks,
        symmetrized,
    )
    from kreinopt.kernels.transforms._view import View
    from kreinopt.kernels.transforms._views import KernelStack, MultiViewData

__getattr__, __dir__ = lazy_exports(__name__)
