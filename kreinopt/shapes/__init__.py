"""From mesh files to Reeb graphs, and a kernel between shapes."""

from typing import TYPE_CHECKING

from kreinopt._lazy import lazy_exports

if TYPE_CHECKING:
    from kreinopt.shapes._collection import collection_graphs
    from kreinopt.shapes._functions import FUNCTIONS
    from kreinopt.shapes._kernel import ShapeKernel
    from kreinopt.shapes._read import read_mesh
    from kreinopt.shapes._reeb import reeb_graph, reeb_graphs

__all__ = ["FUNCTIONS", "ShapeKernel", "collection_graphs", "read_mesh", "reeb_graph", "reeb_graphs"]

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "FUNCTIONS": "_functions",
        "ShapeKernel": "_kernel",
        "collection_graphs": "_collection",
        "read_mesh": "_read",
        "reeb_graph": "_reeb",
        "reeb_graphs": "_reeb",
    },
)
