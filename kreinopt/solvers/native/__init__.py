"""Our own algorithms, each for a structure that it recognises in the compiled statement."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.solvers.native._native import Native

__getattr__, __dir__ = lazy_exports(__name__)
