"""Whether solvers that agree on a statement's objective also agree on its scores."""

from collections.abc import Iterator, Mapping

import numpy as np

from kreinopt.estimators._fits import Fit
from kreinopt.estimators._training import Training
from kreinopt.solvers import Status

# The share of the scores' range that is worth a remark.
_SCORES_APART = 0.02


def remarks_on_scores(training: Training, auto: Fit, fits: Mapping[str, Fit]) -> Iterator[str]:
    def scores(fit: Fit) -> np.ndarray:
        return training.expansion([fit]).scores(training.matrix)[training.rows]

    own = scores(auto)
    if auto.solution.certificate.scope == "global":
        apart = {
            name: fit.intercept
            for name, fit in fits.items()
            if fit.solution.status == Status.OPTIMAL
            and np.abs(scores(fit) - own).max() > _SCORES_APART * np.ptp(own)
        }
        if apart:
            others = ", ".join(f"{_shown(intercept)} with {name}" for name, intercept in apart.items())
            yield (
                f"The scores depend on the solver: the intercept is {_shown(auto.intercept)} with "
                f"{auto.solution.solver}, {others}. The optimum or a multiplier is not unique, "
                "as when one constraint follows from others."
            )


def _shown(intercept: np.ndarray) -> str:
    return " ".join(f"{value:.3g}" for value in intercept.flat)
