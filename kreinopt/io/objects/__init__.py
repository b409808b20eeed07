"""Files with a record for each sample: sequences, molecules and time series."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.io.objects._datasets import OBJECT_KINDS, kind_of_objects, load_objects

__getattr__, __dir__ = lazy_exports(__name__)
