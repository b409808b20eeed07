"""What every estimator shares, whatever its y: the kernel, the solves, and the scores of new samples."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from kreinopt.errors import InputError, MemoryLimitError
from kreinopt.estimators._expansion import Expansion
from kreinopt.estimators._fits import fit_all
from kreinopt.estimators._similarity import Precomputed, Similarity, is_pairwise, similarity_of
from kreinopt.estimators._target import Target
from kreinopt.estimators._training import Training, TrainingSet
from kreinopt.formulations import Formulation
from kreinopt.gram import LANDMARK_ADVICE
from kreinopt.solvers import DEFAULT_TOL, Backend, Settings, configure, warn_of
from kreinopt.validation import Samples, plain_column_names, require_known_columns


@dataclass_transform(eq_default=False)
def parameters(*, kw_only: bool = False) -> Any:
    """Makes a constructor of the annotated fields, and leaves printing and comparing to scikit-learn."""
    return dataclass(kw_only=kw_only, repr=False, eq=False)


@parameters(kw_only=True)
class Landmarks:
    n_landmarks: int | None = None
    random_state: Any = 0


@parameters(kw_only=True)
class KernelMachine(BaseEstimator):
    """A subclass says which formulation its parameters make, and which target its y is."""

    kernel: Any = "precomputed"
    kernel_params: Mapping[str, Any] | None = None
    solver: str | Backend = "auto"
    tol: float = DEFAULT_TOL
    max_iter: int | None = None
    time_limit: float | None = None
    solver_options: Mapping[str, Any] | None = None
    symmetrize: bool = False
    n_jobs: int | None = None

    # A method that solves several statements for one task puts its own function here.

    def _formulation(self) -> Formulation:
        raise NotImplementedError

    def _target(self, y: Any, samples: Samples) -> Target:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to the training similarities, or to samples if there is a kernel to compute.

        A sample of weight 0 is left out, also of the decomposition.
        """
        return self._fit(X, y, sample_weight, {})

    def explain(self, problem: int = 0) -> str:
        """The statement of one problem as text, which solver took it and why, and its certificate."""
        check_is_fitted(self, "solutions_")
        if problem not in range(len(self.solutions_)):
            raise InputError(f"problem must be from 0 to {len(self.solutions_) - 1}, not {problem!r}.")
        return self.solutions_[problem].explain()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = is_pairwise(self.kernel)
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "coef_" in vars(self)

    def _keep(self, arguments: dict[str, Any]) -> None:
        """For a constructor that is written out, as it takes shared parameters by position."""
        self.__dict__.update({name: arguments[name] for name in arguments.keys() - {"self", "__class__"}})

    @contextmanager
    def _fitting(self) -> Iterator[None]:
        """A fit that fails must not leave parts of an older model."""
        for name in [name for name in vars(self) if name.endswith("_") and not name.startswith("_")]:
            delattr(self, name)
        try:
            yield
        except MemoryError as error:  # what a kernel or a general solver takes cannot be known in advance
            raise MemoryLimitError(f"The fit ran out of memory. {error} " + LANDMARK_ADVICE) from error

    def _fit(self, X: Any, y: Any, sample_weight: Any, data: Mapping[str, Any]) -> Self:
        with self._fitting():
            formulation, solving = self._formulation(), self._solver_settings()
            given = self._checked(formulation, X, y, sample_weight, data)
            return self._solve(given.formulation, self._prepared(given), *solving)

    def _solver_settings(self) -> tuple[Backend | None, Settings]:
        return configure(self.solver, self.tol, self.max_iter, self.time_limit, self.solver_options)

    def _checked(
        self, formulation: Formulation, X: Any, y: Any, sample_weight: Any, data: Mapping[str, Any]
    ) -> TrainingSet:
        similarity = similarity_of(self.kernel, self.kernel_params)
        options = {name: getattr(self, name, None) for name in ("symmetrize", "n_landmarks", "random_state")}
        given = TrainingSet.of(formulation, X, y, self._target, similarity, sample_weight, data, **options)
        check_columns(self, X, similarity, reset=True)
        return given

    def _prepared(self, given: TrainingSet) -> Training:
        return given.prepared()

    def _solve(
        self, formulation: Formulation, training: Training, backend: Backend | None, settings: Settings
    ) -> Self:
        fits = fit_all(formulation, tasks := training.tasks(), backend, settings, self.n_jobs)
        fits = {at: fit.doubted(training.target.doubt(tasks[at].y, fit.solution)) for at, fit in fits.items()}
        expansion = training.restricted(training.expansion(list(fits.values())))
        self._similarity, self._columns = expansion.similarity, expansion.columns
        self.coef_, self.intercept_, self.support_ = expansion.coef, expansion.intercept, expansion.support
        self.solutions_ = [fit.solution for fit in fits.values()]
        self.n_iter_ = np.array([solution.iterations for solution in self.solutions_])
        self.__dict__.update(training.target.attributes())
        for place, fit in fits.items():
            warn_of(fit.solution, place)
        return self

    def _scores(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "coef_")
        similarity, shape = self._similarity, (len(self._columns), *self.coef_.shape[2:])
        samples = similarity.samples(X)
        check_columns(self, X, similarity, reset=False)
        blocks = similarity.checked_blocks(samples, shape, type(self).__name__)
        expansion = Expansion(similarity, self._columns, self.coef_, self.intercept_)
        return np.concatenate([expansion.scores(block) for block in blocks])


def check_columns(model: Any, X: Any, similarity: Similarity, *, reset: bool) -> None:
    """Record the width and the column names of a table, or check them. Other kernels see to their own."""
    if reset:
        model._column_names = (similarity.reads_tables and plain_column_names(X)) or None
    require_known_columns(X, model._column_names)
    # A wrong shape of precomputed similarities has a better message of its own.
    has_names = hasattr(X, "columns") or hasattr(model, "feature_names_in_")
    if similarity.reads_tables and (reset or has_names or not isinstance(similarity, Precomputed)):
        try:
            validate_data(model, X, reset=reset, skip_check_array=True)
        except ValueError as error:
            raise InputError(str(error)) from error
