"""The classifiers that choose their own parameters by cross-validation."""

import numbers
from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from kreinopt.errors import InputError
from kreinopt.estimators._askf import PooledSpectrum, askf_variant
from kreinopt.estimators._classes import StatementClassifier
from kreinopt.estimators._krein import krein_formulation
from kreinopt.estimators._machine import Landmarks, parameters
from kreinopt.estimators._paths import Path, along_C
from kreinopt.estimators._search import Candidate, Search, as_values
from kreinopt.formulations import Formulation, KreinDual
from kreinopt.validation import require_count

_CS = (0.01, 0.1, 1.0, 10.0, 100.0, 1000.0)


@parameters()
class KreinSVCCV(Search, StatementClassifier, Landmarks):
    """`KreinSVC` with C, and if asked the spectrum treatment, chosen by cross-validation.

    Each fold is decomposed once, each statement is compiled once, and solves start warm along C.

    Parameters
    ----------
    Cs : the values of C, or how many to take between 0.01 and 1,000 on a logarithmic scale.
    cv, scoring : as in GridSearchCV. Ties go to the candidate that is listed first.
    spectrum : a treatment, or several to choose from, such as ("flip", "clip", "shift", "square").
    n_jobs : joblib workers for the folds.

    The other parameters are those of `KreinSVC`. It sets `C_` and `spectrum_`, and `best_params_`,
    `best_score_` and `cv_results_` as GridSearchCV does.
    """

    Cs: int | Sequence[float] = _CS
    cv: Any = 5
    _: KW_ONLY
    scoring: Any = None
    spectrum: str | Sequence[str] = "flip"
    sparse: bool = False

    @property
    def C_(self) -> float:
        return self.best_params_["C"]

    @property
    def spectrum_(self) -> str:
        return self.best_params_["spectrum"]

    def _path(self) -> Path:
        return along_C

    def _candidates(self) -> list[Candidate]:
        Cs: Any = self.Cs
        if isinstance(Cs, numbers.Integral):
            require_count("Cs", Cs)
            Cs = np.geomspace(_CS[0], _CS[-1], int(Cs))
        return [
            ({"C": C, "spectrum": spectrum}, krein_formulation(C, spectrum, self.sparse))
            for spectrum in as_values("spectrum", self.spectrum)
            for C in as_values("Cs", Cs)
        ]


@parameters()
class ASKFClassifierCV(Search, PooledSpectrum, StatementClassifier):
    """`ASKFClassifier` with C, β, γ and δ chosen by cross-validation, on one decomposition a fold.

    `Cs`, `betas`, `gammas` and `deltas` list the values. A variant skips those that it does not use.
    `cv` and `scoring` are as in GridSearchCV, and so are the `best_params_`, `best_score_` and
    `cv_results_` that it sets. The other parameters are those of `ASKFClassifier`.
    """

    Cs: Sequence[float] = (0.1, 1.0, 10.0)
    betas: Sequence[float] = (1.0,)
    gammas: Sequence[float] = (1.0, 10.0, 100.0)
    deltas: Sequence[float] = (1.0,)
    cv: Any = 5
    _: KW_ONLY
    scoring: Any = None
    variant: str = "paper"
    n_components: int | None = None

    def _candidates(self) -> list[Candidate]:
        formulation = askf_variant(self.variant).set_params(n_components=self.n_components)
        names = [name for name in formulation.get_params() if name != "n_components"]
        return _grid(formulation, {name: as_values(f"{name}s", getattr(self, f"{name}s")) for name in names})


@parameters()
class KernelClassifierCV(Search, StatementClassifier, Landmarks):
    """`KernelClassifier` with the formulation's fields chosen by cross-validation, decomposing once a fold.

    `param_grid` maps field names to lists of values, such as `{"C": [1, 10], "budget": [20, 80]}`.
    `cv` and `scoring` are as in GridSearchCV, and so are the `best_params_`, `best_score_` and
    `cv_results_` that it sets. The other parameters are those of `KernelClassifier`.
    """

    formulation: Formulation | None = None
    param_grid: Any = None
    cv: Any = 5
    _: KW_ONLY
    scoring: Any = None

    def _candidates(self) -> list[Candidate]:
        formulation = KreinDual() if self.formulation is None else self.formulation
        return _grid(formulation, {"C": _CS} if self.param_grid is None else self.param_grid)


def _grid(formulation: Formulation, grid: Any) -> list[Candidate]:
    try:
        return [(params, clone(formulation).set_params(**params)) for params in ParameterGrid(grid)]
    except (TypeError, ValueError) as error:
        raise InputError(f"The grid cannot be used: {error}") from error
