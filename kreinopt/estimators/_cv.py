"""The classifiers that choose their own parameters by cross-validation."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any

from kreinopt.estimators._any_formulation import AnyFormulation
from kreinopt.estimators._askf import PooledSpectrum, askf_variant
from kreinopt.estimators._classes import StatementClassifier
from kreinopt.estimators._krein import krein_formulation
from kreinopt.estimators._machine import Landmarks, parameters
from kreinopt.estimators._paths import Path, along_C
from kreinopt.estimators._search import CS, Candidate, Search, as_range, as_values, grid_of
from kreinopt.estimators._training import TrainingSet
from kreinopt.formulations import Formulation, KreinDual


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

    Cs: int | Sequence[float] = CS
    cv: Any = 5
    _: KW_ONLY
    scoring: Any = None
    spectrum: str | Sequence[str] = "flip"
    sparse: bool = False
    multi_class: str = "ovr"

    @property
    def C_(self) -> float:
        return self.best_params_["C"]

    @property
    def spectrum_(self) -> str:
        return self.best_params_["spectrum"]

    def _formulation(self) -> Formulation:
        return krein_formulation(1.0, "flip", self.sparse, self.multi_class)

    def _path(self) -> Path:
        return along_C

    def _candidates(self, given: TrainingSet) -> list[Candidate]:
        return [
            ({"C": C, "spectrum": spectrum}, krein_formulation(C, spectrum, self.sparse, self.multi_class))
            for spectrum in as_values("spectrum", self.spectrum)
            for C in as_range("Cs", self.Cs, CS[0], CS[-1])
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

    def _formulation(self) -> Formulation:
        return askf_variant(self.variant).set_params(n_components=self.n_components)

    def _candidates(self, given: TrainingSet) -> list[Candidate]:
        formulation = given.formulation
        names = [name for name in formulation.get_params() if name != "n_components"]
        return grid_of(
            formulation, {name: as_values(f"{name}s", getattr(self, f"{name}s")) for name in names}
        )


@parameters()
class KernelClassifierCV(Search, AnyFormulation, StatementClassifier, Landmarks):
    """`KernelClassifier` with the formulation's fields chosen by cross-validation, decomposing once a fold.

    `param_grid` maps field names to lists of values, such as `{"C": [1, 10], "budget": [20, 80]}`.
    `cv` and `scoring` are as in GridSearchCV, and so are the `best_params_`, `best_score_` and
    `cv_results_` that it sets. The other parameters are those of `KernelClassifier`.
    """

    _default = KreinDual
    formulation: Formulation | None = None
    param_grid: Any = None
    cv: Any = 5
    _: KW_ONLY
    unlabelled: Any = None
    scoring: Any = None

    def _candidates(self, given: TrainingSet) -> list[Candidate]:
        return grid_of(given.formulation, {"C": CS} if self.param_grid is None else self.param_grid)
