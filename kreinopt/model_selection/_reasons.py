"""Which training samples, and which kernels, a prediction rests on."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kreinopt import estimators
from kreinopt.errors import InputError
from kreinopt.model_selection._parts import ModelParts, through
from kreinopt.validation import require_memory


@dataclass(frozen=True, eq=False)
class Explanation:
    """Each score as a sum: `intercept + by_sample.sum(axis=1)`, and also `intercept + by_kernel.sum(axis=1)`.

    Attributes
    ----------
    predicted, scores : for each new sample, its prediction, and the score for that. A classifier's is the
        decision value for the predicted class, a detector's for its verdict, and a regressor's the value itself.
    intercept : the part of each score that depends on no sample.
    by_sample : (n_new, n_train), each training sample's coefficient times its similarity. Positive is in favour.
    by_kernel : (n_new, M), the same added up for each matrix of a stack.
    """

    predicted: np.ndarray
    scores: np.ndarray
    intercept: np.ndarray
    by_sample: np.ndarray
    by_kernel: np.ndarray

    def strongest(self, row: int, count: int = 3) -> tuple[np.ndarray, np.ndarray]:
        """The training samples that contribute most for this new sample's prediction, and most against it."""
        parts = self.by_sample[row]
        order = np.argsort(-np.abs(parts), kind="stable")
        return order[parts[order] > 0][:count], order[parts[order] < 0][:count]


def explain(model: Any, X: Any, *, self_scores: Any = None) -> Explanation:
    """Split each prediction's score into what the training samples, and the kernels, contribute.

    `model` is any fitted estimator of kreinopt: alone, at the end of a pipeline, in a search, calibrated, or loaded.
    `self_scores` are the new samples' scores against themselves, for a model that normalises by those.
    """
    parts = ModelParts.of(model)
    return explanation_of(parts, through(parts.steps, X, self_scores))


def explanation_of(parts: ModelParts, X: Any) -> Explanation:
    """X has been through the transformers."""
    machine = parts.machine
    if not isinstance(machine, estimators.KernelMachine | estimators.NearestNeighbour):
        raise InputError(
            f"A {type(machine).__name__} cannot be explained: it is not one of kreinopt's estimators."
        )
    predicted, classes = parts.estimator.predict(X), parts.classes
    n_new, n_scores = len(predicted), len(machine.intercept_) if hasattr(machine, "intercept_") else 0
    if classes is None and n_scores > 1:
        raise InputError("This model has several outputs. Fit one for each output to explain it.")
    place = {label: k for k, label in enumerate([] if classes is None else classes.tolist())}
    codes = np.array([place.get(label, 1) for label in predicted.tolist()])
    if isinstance(machine, estimators.NearestNeighbour):
        return _of_votes(machine, X, predicted, codes)
    # With one score, it speaks for the second class, so its negative speaks for the first.
    chosen, signs = (codes, np.ones(n_new)) if n_scores > 1 else (np.zeros(n_new, int), 2.0 * codes - 1)
    coef, columns, similarity = np.atleast_3d(machine.coef_), machine._columns, machine._similarity
    require_memory(8 * n_new * coef.shape[1], f"Explaining {n_new:,} samples", "Explain fewer at a time.")
    by_sample, by_kernel, row = np.zeros((n_new, coef.shape[1])), np.zeros((n_new, coef.shape[2])), 0
    shape, used = (len(columns), *machine.coef_.shape[2:]), coef[:, columns]
    for block in similarity.checked_blocks(similarity.samples(X), shape, type(machine).__name__):
        for similarities in np.atleast_3d(block):
            terms = signs[row] * used[chosen[row]] * similarities
            by_sample[row, columns], by_kernel[row] = terms.sum(axis=1), terms.sum(axis=0)
            row += 1
    intercept = signs * machine.intercept_[chosen]
    return Explanation(predicted, intercept + by_kernel.sum(axis=1), intercept, by_sample, by_kernel)


def _of_votes(machine: Any, X: Any, predicted: np.ndarray, codes: np.ndarray) -> Explanation:
    """A neighbour contributes its share of the vote. Of two classes, one of the other counts against."""
    stack = np.atleast_3d(np.asarray(X))
    sides = np.where(machine.codes_ == codes[:, None], 1.0, -1.0 if len(machine.classes_) == 2 else 0.0)
    by_sample, by_kernel = np.zeros(sides.shape), np.zeros((len(stack), stack.shape[2]))
    for m, diagonal in enumerate(machine.self_similarities_.T):
        closeness = stack[:, :, m] - diagonal / 2
        nearest = closeness == closeness.max(axis=1, keepdims=True)
        votes = sides * nearest / nearest.sum(axis=1, keepdims=True) / stack.shape[2]
        by_sample, by_kernel[:, m] = by_sample + votes, votes.sum(axis=1)
    return Explanation(predicted, by_kernel.sum(axis=1), np.zeros(len(stack)), by_sample, by_kernel)
