"""Reading and writing matrices, labels, graphs and models."""

from typing import TYPE_CHECKING

from kreinopt._lazy import lazy_exports

if TYPE_CHECKING:
    from kreinopt.io._collections import read_graphs
    from kreinopt.io._labels import read_labels
    from kreinopt.io._matrices import read_matrix
    from kreinopt.io._models import load, save
    from kreinopt.io._write import write_matrix

__all__ = ["load", "read_graphs", "read_labels", "read_matrix", "save", "write_matrix"]

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "load": "_models",
        "read_graphs": "_collections",
        "read_labels": "_labels",
        "read_matrix": "_matrices",
        "save": "_models",
        "write_matrix": "_write",
    },
)
