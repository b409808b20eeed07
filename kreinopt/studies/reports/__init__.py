"""A study's results as tables, figures and a page."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.studies.reports._page import tolerance_text, write_page
    from kreinopt.studies.reports._tables import require_table_format, write_frame

__getattr__, __dir__ = lazy_exports(__name__)
