"""The data sets of both kinds of study."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.studies.data._sets import Cutter, StudyData, built_in_data
    from kreinopt.studies.data._tables import resolved, source_of

__getattr__, __dir__ = lazy_exports(__name__)
