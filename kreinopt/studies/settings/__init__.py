"""A study's settings, as people write them in Python and in TOML."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.studies.settings._entries import distinct, listed, named, require_known, require_name
    from kreinopt.studies.settings._toml import Table, from_toml, made, value_of

__getattr__, __dir__ = lazy_exports(__name__)
