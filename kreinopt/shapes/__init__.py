"""From mesh files to Reeb graphs, and a kernel between shapes."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.shapes._collection import collection_graphs
    from kreinopt.shapes._functions import FUNCTIONS
    from kreinopt.shapes._kernel import ShapeKernel
    from kreinopt.shapes._read import is_mesh_file, read_mesh
    from kreinopt.shapes._reeb import SLICES, check_slices, reeb_graph, reeb_graphs, slicer_for

__all__ = ["FUNCTIONS", "ShapeKernel", "collection_graphs", "read_mesh", "reeb_graph", "reeb_graphs"]

__getattr__, __dir__ = lazy_exports(__name__)
