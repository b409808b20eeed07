"""Checks of arrays, names, settings and memory, with errors that name the cause and the place."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.validation._checks import (
        as_floats,
        require_count,
        require_finite,
        require_memory,
        require_number,
        require_symmetric,
    )
    from kreinopt.validation._layout import (
        column_names,
        plain_column_names,
        require_aligned,
        require_known_columns,
        require_same_order,
        scoring_array,
        training_array,
        warn_of_label_order,
    )

__getattr__, __dir__ = lazy_exports(__name__)
