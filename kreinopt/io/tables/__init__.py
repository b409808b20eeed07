"""Delimited text: matrices and labels."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.io.tables._labels import CLASS_LIST_FORMATS, read_column, read_labels, with_labels
    from kreinopt.io.tables._numbers import is_number
    from kreinopt.io.tables._rows import FORMULA, JOINT, read_table
    from kreinopt.io.tables._text_matrix import read_text_matrix

__getattr__, __dir__ = lazy_exports(__name__)
