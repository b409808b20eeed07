"""Ridge regression, and its leave-one-out predictions in closed form."""

import numbers
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
import scipy.linalg

from kreinopt.errors import InputError
from kreinopt.estimators._machine import Landmarks, parameters
from kreinopt.estimators._routing import routed
from kreinopt.estimators._scoring import Judge
from kreinopt.estimators._search import Candidate, Search, as_range, grid_of
from kreinopt.estimators._training import Training, TrainingSet
from kreinopt.estimators._values import StatementRegressor
from kreinopt.formulations import Formulation, RidgePrimal
from kreinopt.gram import LANDMARK_ADVICE, Gram, Spectrum
from kreinopt.validation import require_memory

_ALPHAS = (1e-4, 1e3)
_PANEL = 128


@parameters()
class KreinRidge(StatementRegressor, Landmarks):
    """Ridge regression in a Kreĭn space, with an intercept that is not penalised.

    `alpha` is the price of the squared norm. On a linear kernel it is scikit-learn's `Ridge`.
    The rest is as in `KernelRegressor`.
    """

    alpha: float = 1.0

    def _formulation(self) -> Formulation:
        return RidgePrimal(alpha=self.alpha)


@parameters()
class KreinRidgeCV(Search, StatementRegressor, Landmarks):
    """`KreinRidge` with alpha chosen by leave-one-out, at little more than the cost of one fit.

    Parameters
    ----------
    alphas : the values of alpha, or how many to take between 0.0001 and 1,000 on a logarithmic scale.
        That range moves with the size of the kernel and of the weights, by powers of ten.
    cv : None for leave-one-out in closed form. It leaves out a sample's y, while its similarities stay in
        the one decomposition. Anything else is as in GridSearchCV, with a decomposition a fold.
    scoring : a scorer or its name. By default it is minus the mean squared error for leave-one-out, and
        otherwise R².

    The other parameters are those of `KreinRidge`. It sets `alpha_`, which all outputs share, and
    `best_params_`, `best_score_` and `cv_results_` as GridSearchCV does.
    """

    alphas: int | Sequence[float] = 22
    cv: Any = None
    _: KW_ONLY
    scoring: Any = None

    @property
    def alpha_(self) -> float:
        return self.best_params_["alpha"]

    def _formulation(self) -> Formulation:
        return RidgePrimal()

    def _candidates(self, given: TrainingSet) -> list[Candidate]:
        scale = _scale(self._prepared(given)) if isinstance(self.alphas, numbers.Integral) else 1.0
        alphas = as_range("alphas", self.alphas, scale * _ALPHAS[0], scale * _ALPHAS[1])
        return grid_of(given.formulation, {"alpha": alphas})

    def _evaluate(
        self, candidates: Sequence[Candidate], given: TrainingSet, params: Mapping[str, Any]
    ) -> tuple[np.ndarray, Training]:
        if self.cv is not None:
            return super()._evaluate(candidates, given, params)
        if routed(None, "split", params, "groups"):
            raise InputError(
                "Leave-one-out takes no groups. Pass a splitter that does, such as cv=GroupKFold()."
            )
        judge = Judge(self, self.scoring or _minus_squared_error, given.target, params)
        training, alphas = self._prepared(given), [tried["alpha"] for tried, _ in candidates]
        rows, target = training.rows, training.target
        assert isinstance(training.gram, Gram)
        residuals = left_out_residuals(training.gram.spectrum, target.y[rows], target.weight[rows], alphas)
        return np.array([[judge(target.y[rows] - each, (rows, rows)) for each in residuals]]), training


def _scale(training: Training) -> float:
    """α competes with the weighted eigenvalues. This is the power of ten nearest to their mean."""
    assert isinstance(training.gram, Gram)
    mean = np.abs(training.gram.spectrum.values).sum() / len(training.rows)
    return 10.0 ** round(np.log10(mean * training.target.weight[training.rows].mean())) if mean else 1.0


def _minus_squared_error(
    model: Any, predicted: np.ndarray, y: np.ndarray, sample_weight: Any = None
) -> float:
    # scikit-learn's own spends longer on its checks than leave-one-out takes.
    return -float(np.average((predicted - y) ** 2, axis=0, weights=sample_weight).mean())


def left_out_residuals(
    spectrum: Spectrum, y: np.ndarray, weight: np.ndarray, alphas: Sequence[float]
) -> Iterator[np.ndarray]:
    """For each α, every sample's y less the prediction of the fit to all the others.

    With s = √weight and G = diag(s)|K|diag(s), the fit with no intercept leaves the residuals R s∘y, where
    R = α(G + αI)⁻¹. A free intercept takes R s sᵀR / sᵀR s off R. Leaving a sample out divides its residual
    by its entry on the diagonal.
    """
    s, (n, rank) = np.sqrt(weight), spectrum.vectors.shape
    U, d = spectrum.vectors, weight[0] * np.abs(spectrum.values)
    if np.ptp(weight) and rank:
        require_memory(6 * 8 * n * rank, f"Leave-one-out on {n:,} weighted samples", LANDMARK_ADVICE)
        factor = s[:, None] * U * np.sqrt(np.abs(spectrum.values))
        U, roots, _ = scipy.linalg.svd(factor, full_matrices=False, overwrite_a=True, check_finite=False)
        d = roots**2
    centred = (y - np.average(y, axis=0, weights=weight)).reshape(n, -1)
    sides = s[:, None] * np.column_stack([np.ones(n), centred])
    # Outside the span of U, R is the identity. At full rank that is nothing, and its rounding would swamp a small α.
    outside = float(rank < n)
    factors = np.array([alpha / (d + alpha) for alpha in alphas]) - outside
    images, diagonals = (
        np.zeros((len(alphas), *sides.T.shape)) + outside * sides.T,
        np.full((len(alphas), n), outside),
    )
    for start in range(0, rank, _PANEL):  # each panel is read from memory once
        panel, shares = U[:, start : start + _PANEL].T, factors[:, start : start + _PANEL]
        images += np.tensordot(shares[:, None] * (sides.T @ panel.T), panel, axes=1)
        diagonals += shares @ panel**2
    for image, diagonal in zip(images.swapaxes(1, 2), diagonals, strict=True):
        Rs, Ry = image[:, 0], image[:, 1:]
        residuals = Ry - np.outer(Rs, s @ Ry) / (s @ Rs)
        yield (residuals / (s * (diagonal - Rs**2 / (s @ Rs)))[:, None]).reshape(y.shape)
