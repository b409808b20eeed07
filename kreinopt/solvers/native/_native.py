"""The solver "native": our own algorithms, which compete by their costs as backends do."""

import numpy as np

from kreinopt.solvers.compile import Form
from kreinopt.solvers.contract import Answer, Backend, Point, Settings
from kreinopt.solvers.native._algorithm import Algorithm, until_certified
from kreinopt.solvers.native._block_descent import BlockDescent
from kreinopt.solvers.native._conjugate import Conjugate
from kreinopt.solvers.native._few_rows import FewRows
from kreinopt.solvers.native._interior_point import InteriorPoint
from kreinopt.solvers.native._smooth import Smooth

ALGORITHMS: tuple[Algorithm, ...] = (FewRows(), Conjugate(), BlockDescent(), Smooth(), InteriorPoint())


class Native(Backend):
    name = "native"
    _package = "kreinopt"

    def __init__(self, algorithms: tuple[Algorithm, ...] = ALGORITHMS) -> None:
        self._algorithms = algorithms
        self.cones = frozenset().union(*(algorithm.cones for algorithm in algorithms))

    @property
    def takes(self) -> str:
        return "; ".join(algorithm.takes for algorithm in self._algorithms)

    def _routes(self) -> list[Backend]:
        return [_Route((algorithm,)) for algorithm in self._algorithms]


class _Route(Native):
    """One algorithm as a backend."""

    def _decline(self, form: Form, settings: Settings) -> str | None:
        if settings.options:
            return f"it has no options of its own, and was given {', '.join(settings.options)}"
        return super()._decline(form, settings) or self._algorithms[0].decline(form, settings)

    def _cost(self, form: Form, settings: Settings) -> float:
        return np.inf if self._decline(form, settings) else self._algorithms[0].cost(form)

    def _solve_form(self, form: Form, settings: Settings, start: Point | None) -> Answer:
        return until_certified(self._algorithms[0], form, settings, start)
