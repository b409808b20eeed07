"""Similarities between time series."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.kernels.series._dtw import dtw_distances
    from kreinopt.kernels.series._kernel import TimeSeriesKernel

__getattr__, __dir__ = lazy_exports(__name__)
