"""Similarities between vectors and graphs, and transforms of proximity matrices."""

from typing import TYPE_CHECKING

from kreinopt._lazy import lazy_exports

if TYPE_CHECKING:
    from kreinopt.kernels._bag_of_paths import BagOfPaths
    from kreinopt.kernels._path_grid import path_kernel_grid

__all__ = ["BagOfPaths", "path_kernel_grid"]

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "BagOfPaths": "_bag_of_paths",
        "path_kernel_grid": "_path_grid",
    },
)
