"""Similarities between graphs."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.kernels.graphs._bag_of_paths import BagOfPaths
    from kreinopt.kernels.graphs._node_matching import GraphKernel
    from kreinopt.kernels.graphs._path_bags import Bags
    from kreinopt.kernels.graphs._path_graphs import Encoding
    from kreinopt.kernels.graphs._path_grid import path_kernel_grid

__getattr__, __dir__ = lazy_exports(__name__)
