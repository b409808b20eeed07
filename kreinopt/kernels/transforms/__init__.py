"""From raw proximities to similarities: centring, normalising, views and stacks."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.kernels.transforms._base import KernelTransformer
    from kreinopt.kernels.transforms._centring import DoubleCenterer
    from kreinopt.kernels.transforms._distances import DistanceToSimilarity
    from kreinopt.kernels.transforms._embedding import PseudoEuclideanEmbedding
    from kreinopt.kernels.transforms._hits import HitProfiles
    from kreinopt.kernels.transforms._kernel_stack import KernelStack
    from kreinopt.kernels.transforms._multiview import MultiViewData
    from kreinopt.kernels.transforms._normalizing import KernelNormalizer
    from kreinopt.kernels.transforms._objects import ObjectKernel, Parts, as_objects
    from kreinopt.kernels.transforms._progress import progress_of, showing_progress
    from kreinopt.kernels.transforms._ragged import Ragged
    from kreinopt.kernels.transforms._raw_scores import ScoreToSimilarity, looks_like_raw_scores
    from kreinopt.kernels.transforms._report import SpectrumReport, spectrum_report
    from kreinopt.kernels.transforms._stack_mean import StackMean
    from kreinopt.kernels.transforms._stacks import (
        FEWER_SAMPLES,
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

__getattr__, __dir__ = lazy_exports(__name__)
