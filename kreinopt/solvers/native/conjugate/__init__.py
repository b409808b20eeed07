"""From a primal statement with piecewise linear-quadratic terms to its dual, and back."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.solvers.native.conjugate._dual import Dual
    from kreinopt.solvers.native.conjugate._terms import Terms, terms_of

__getattr__, __dir__ = lazy_exports(__name__)
