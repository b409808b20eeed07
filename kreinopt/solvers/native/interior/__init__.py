"""The structured interior point."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.solvers.native.interior._path import Path
    from kreinopt.solvers.native.interior._standard import Standard

__getattr__, __dir__ = lazy_exports(__name__)
