"""A QP with bounds and a few rows: SMO, and a semismooth Newton method."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.solvers.native.boxes._box_qp import BoxQP
    from kreinopt.solvers.native.boxes._newton import newton_iterates
    from kreinopt.solvers.native.boxes._pairs import pair_iterates

__getattr__, __dir__ = lazy_exports(__name__)
