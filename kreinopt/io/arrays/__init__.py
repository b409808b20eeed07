"""NumPy and MATLAB files."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.io.arrays._numpy_files import read_header
    from kreinopt.io.arrays._variables import (
        ARRAY_FORMATS,
        choose,
        dense,
        label_candidates,
        read_array_matrix,
        read_variables,
        row_names_in,
        vectors_of,
        views_last,
    )

__getattr__, __dir__ = lazy_exports(__name__)
