"""A squared norm and maxima over several scores of a sample, as in a joint multiclass hinge."""

from collections.abc import Iterator

from kreinopt.gram import LANDMARK_ADVICE
from kreinopt.solvers.compile import Form
from kreinopt.solvers.contract import Budget, Point, Settings
from kreinopt.solvers.native._algorithm import Algorithm
from kreinopt.solvers.native.maxima import Maxima, maxima_of
from kreinopt.validation import require_memory


class BlockDescent(Algorithm):
    takes = "a squared norm with maxima over several scores of a sample"

    def decline(self, form: Form, settings: Settings) -> str | None:
        if len(form.A.blocks) < 2:
            return "it takes several outputs"
        return maxima if isinstance(maxima := maxima_of(form), str) else None

    def cost(self, form: Form) -> float:
        n, rank = form.A.blocks[0].core.shape
        # On a matrix of low rank the dual has long flat valleys.
        return 2e-2 + 3e-7 * n**2 * (1 if 2 * rank > n else 5)

    def iterates(self, form: Form, start: Point | None, budget: Budget) -> Iterator[tuple[str, Point]]:
        from kreinopt.solvers.native.maxima import (
            sweeps,  # here, so that naming the solvers does not load numba
        )

        maxima = maxima_of(form)
        assert isinstance(maxima, Maxima)
        require_memory(
            16 * form.A.blocks[0].core.shape[0] ** 2, "A joint fit of all classes", LANDMARK_ADVICE
        )
        for x, y in sweeps(maxima, budget):
            yield "block descent on the dual", (x, y[: len(form.b)])
