"""Newton's method for statements whose cones stand for smooth terms."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.solvers.native.smooth._descent import Descent
    from kreinopt.solvers.native.smooth._exponentials import Exponentials, exponentials_of
    from kreinopt.solvers.native.smooth._rows import other_rows

__getattr__, __dir__ = lazy_exports(__name__)
