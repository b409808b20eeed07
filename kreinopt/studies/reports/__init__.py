"""A study's results as tables, figures and a page."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.studies.reports._figures import (
        COLUMN_INCHES,
        FIGURE_FORMATS,
        Line,
        Looks,
        Panel,
        Scale,
        content_of,
        drawing,
        file_stem,
        looks_of,
        rendered,
        require_figure_format,
        write_files,
    )
    from kreinopt.studies.reports._page import tolerance_text, write_page
    from kreinopt.studies.reports._tables import Cell, require_table_format, write_cells, write_frame

__getattr__, __dir__ = lazy_exports(__name__)
