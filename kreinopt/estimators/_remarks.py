"""Signs that a statement's rule for new points is not the one that its author meant."""

from collections.abc import Iterator, Mapping

import numpy as np

from kreinopt.estimators._fits import Fit
from kreinopt.estimators._training import Training
from kreinopt.program import Task
from kreinopt.solvers import Status

# Shares of the scores' range, and of the training samples, that are worth a remark.
_SCORES_APART = 0.02
_ACCURACY_LOST = 0.1


def remarks_on_scores(training: Training, task: Task, auto: Fit, fits: Mapping[str, Fit]) -> Iterator[str]:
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
            others = ", ".join(f"{intercept:.3g} with {name}" for name, intercept in apart.items())
            yield (
                f"The scores depend on the solver: the intercept is {auto.intercept:.3g} with {auto.solution.solver}, "
                f"{others}. The optimum or a multiplier is not unique, as when one constraint follows from others."
            )
    accuracy, (best, cut) = np.average((own > 0) == (task.y > 0), weights=task.weight), _best_cut(own, task)
    if best - accuracy > _ACCURACY_LOST:
        yield (
            f"Check the intercept: {auto.intercept - cut:.3g} in place of {auto.intercept:.3g} would raise the "
            f"training accuracy from {accuracy:.2f} to {best:.2f}. A multiplier follows the sign and scale of "
            "its constraint, and the scale of the objective."
        )


def _best_cut(scores: np.ndarray, task: Task) -> tuple[float, float]:
    """The best weighted accuracy of `scores > cut`, and that cut."""
    cuts, places = np.unique(scores, return_inverse=True)
    right = task.weight[task.y > 0].sum() - np.cumsum(np.bincount(places, task.weight * task.y))
    return float(right.max() / task.weight.sum()), float(cuts[right.argmax()])
