"""Reading and writing matrices, labels, graphs and models."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.io._files import check_bytes, format_of, open_text, reading
    from kreinopt.io._inputs import load_prediction, load_training
    from kreinopt.io._matrices import read_matrix
    from kreinopt.io._names import listing
    from kreinopt.io._records import MAX_BYTES, Dataset, GraphAttributes, Kind, PathLike, ReadOptions
    from kreinopt.io._write import MATRIX_FORMATS, write_matrix, write_rows, write_table
    from kreinopt.io.arrays import ARRAY_FORMATS, read_header
    from kreinopt.io.graphs import kind_of_file, read_graphs
    from kreinopt.io.tables import JOINT, decimal_mark, is_number, load_labels, read_labels, to_numbers
    from kreinopt.persistence import load, save

__all__ = ["load", "read_graphs", "read_labels", "read_matrix", "save", "write_matrix"]

__getattr__, __dir__ = lazy_exports(__name__)
