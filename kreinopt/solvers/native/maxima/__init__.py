"""Block descent for losses that are a maximum over several scores of one sample."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.solvers.native.maxima._maxima import Maxima, maxima_of
    from kreinopt.solvers.native.maxima._sweeps import sweeps

__getattr__, __dir__ = lazy_exports(__name__)
