"""One adapter for each outside solver."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.solvers.backends._clarabel import Clarabel
    from kreinopt.solvers.backends._cvxpy import CvxpyBackend
    from kreinopt.solvers.backends._ecos import ECOS
    from kreinopt.solvers.backends._highs import HiGHS, has_feasible_point
    from kreinopt.solvers.backends._osqp import OSQP
    from kreinopt.solvers.backends._piqp import PIQP
    from kreinopt.solvers.backends._plain_cvxpy import PlainCvxpy, against_reference
    from kreinopt.solvers.backends._scs import SCS

__getattr__, __dir__ = lazy_exports(__name__)
