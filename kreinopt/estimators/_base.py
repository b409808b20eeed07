"""What every classifier shares: input, one-vs-rest, and scores as `K_test @ coef + intercept`."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from kreinopt import kernels
from kreinopt.errors import InputError
from kreinopt.estimators._binary import FitOne, fit_all, fit_one
from kreinopt.estimators._labels import checked_labels
from kreinopt.estimators._similarity import (
    Function,
    Precomputed,
    Similarity,
    count,
    is_pairwise,
    similarity_of,
    take,
)
from kreinopt.estimators._targets import Targets, checked_weights
from kreinopt.estimators._training import Training, _require_as_many, prepare_dense, prepare_landmarks
from kreinopt.formulations import Formulation
from kreinopt.solvers import Backend, Settings, configure, warn_of
from kreinopt.validation import (
    column_names,
    require_aligned,
    require_finite,
    require_same_order,
    scoring_array,
    warn_of_label_order,
)

_ENTRIES_AT_ONCE = 2**24


def scores_of(block: np.ndarray, coef: np.ndarray, intercept: np.ndarray) -> np.ndarray:
    """`coef` has a row for each binary problem. With one problem, the scores are a vector."""
    if block.ndim == 2:
        scores = block @ coef.T + intercept
    else:
        scores = sum(block[:, :, m] @ coef[:, :, m].T for m in range(block.shape[2])) + intercept
    return scores[:, 0] if len(coef) == 1 else scores


def labels_of(scores: np.ndarray, classes: np.ndarray) -> np.ndarray:
    return classes[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]


class StatementClassifier(ClassifierMixin, BaseEstimator):
    """A subclass names its parameters, and says which formulation they make."""

    kernel: Any
    kernel_params: Mapping[str, Any] | None
    solver: str | Backend
    tol: float
    max_iter: int | None
    time_limit: float | None
    solver_options: Mapping[str, Any] | None
    class_weight: Any
    symmetrize: bool
    n_jobs: int | None

    # A method that solves several statements for one binary task puts its own function here.
    _fit_one: FitOne = staticmethod(fit_one)
    _column_names: list[Any] | None = None

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's arguments as they are, which is all that scikit-learn lets it do."""
        for name, value in arguments.items():
            if name not in ("self", "__class__"):
                setattr(self, name, value)

    def _forget(self) -> None:
        """A fit that fails must not leave parts of an older model."""
        for name in [name for name in vars(self) if name.endswith("_") and not name.startswith("_")]:
            delattr(self, name)

    def _formulation(self) -> Formulation:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to the training similarities, or to samples if there is a kernel to compute.

        A sample of weight 0 is left out, also of the decomposition.
        """
        return self._fit(self._formulation(), X, y, sample_weight, {})

    def decision_function(self, X: Any) -> np.ndarray:
        """Scores: positive for `classes_[1]` if there are two classes, and otherwise a column for each."""
        check_is_fitted(self, "coef_")
        similarity, coef = self._similarity, self.coef_[:, self._columns]
        X = self._samples(X, similarity, reset=False)
        if not isinstance(similarity, Function):
            return scores_of(self._block(similarity, X, coef.shape[1:]), coef, self.intercept_)
        if not count(X):
            raise InputError("X holds no sample.")
        batches = gen_batches(count(X), max(1, _ENTRIES_AT_ONCE // coef[0].size))
        blocks = (self._block(similarity, take(X, np.r_[rows]), coef.shape[1:]) for rows in batches)
        return np.concatenate([scores_of(block, coef, self.intercept_) for block in blocks])

    def predict(self, X: Any) -> np.ndarray:
        return labels_of(self.decision_function(X), self.classes_)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy, for any type of label that `fit` takes."""
        warn_of_label_order(X, y)
        predicted, labels = self.predict(X), checked_labels(y)
        _require_as_many(len(predicted), len(labels))
        if isinstance(predicted[0], str) != isinstance(labels[0], str):
            raise InputError(f"y holds {labels.tolist()[0]!r}, and the classes are {self.classes_.tolist()}.")
        return float(np.average(predicted == labels, weights=checked_weights(sample_weight, len(labels))))

    def explain(self, problem: int = 0) -> str:
        """The statement of one binary problem as text, which solver took it and why, and its certificate."""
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

    def _fit(
        self, formulation: Formulation, X: Any, y: Any, sample_weight: Any, data: Mapping[str, Any]
    ) -> Self:
        self._forget()
        backend, settings = self._solver_settings()
        training, X = self._training(formulation, X, y, sample_weight, data)
        fits = fit_all(formulation, training, backend, settings, self.n_jobs, self._fit_one)

        coef = np.stack([training.spread(fit.coef) for fit in fits])
        self.classes_ = training.targets.classes
        self.intercept_ = np.array([fit.intercept for fit in fits])
        self.solutions_ = [fit.solution for fit in fits]
        self.n_iter_ = np.array([solution.iterations for solution in self.solutions_])
        self.support_ = np.flatnonzero(np.moveaxis(coef, 1, 0).reshape(coef.shape[1], -1).any(axis=1))
        self._keep_support(training, X)
        self.coef_ = coef
        for solution, place in zip(self.solutions_, training.targets.places(), strict=True):
            warn_of(solution, place, stacklevel=4)
        return self

    def _training(
        self, formulation: Formulation, X: Any, y: Any, sample_weight: Any, data: Mapping[str, Any]
    ) -> tuple[Training, Any]:
        """What the statements see, and X as the kernel takes it."""
        check_formulation_input(formulation, data)
        similarity = similarity_of(self.kernel, self.kernel_params)
        warn_of_label_order(X, y)
        X = self._samples(X, similarity, reset=True)
        targets = Targets.of(y, sample_weight, self.class_weight, data)
        return self._prepare(formulation, similarity, X, targets), X

    def _solver_settings(self) -> tuple[Backend | None, Settings]:
        return configure(self.solver, self.tol, self.max_iter, self.time_limit, self.solver_options)

    def _prepare(
        self, formulation: Formulation, similarity: Similarity, X: Any, targets: Targets
    ) -> Training:
        require_flag("symmetrize", self.symmetrize)
        n_landmarks = getattr(self, "n_landmarks", None)
        if n_landmarks is None:
            return prepare_dense(X, targets, similarity, formulation, symmetrize=self.symmetrize)
        if is_pairwise(self.kernel):
            raise InputError("n_landmarks needs a kernel to compute: a name, a callable or a transformer.")
        if formulation.takes_stack:
            raise InputError("n_landmarks is for one kernel. For a stack, use n_components.")
        seed = getattr(self, "random_state", 0)
        return prepare_landmarks(X, targets, similarity, n_landmarks, seed, symmetrize=self.symmetrize)

    def _keep_support(self, training: Training, X: Any) -> None:
        """Keep what prediction needs: the kernel against the support alone, where it can be had."""
        self._similarity, self._columns = training.similarity, training.columns
        # A kernel cannot have no column, though a model can have no support.
        needed = self.support_ if self.support_.size else training.columns[:1]
        among = X if len(training.columns) == training.targets.n_samples else take(X, training.columns)
        smaller = training.similarity.restrict(
            np.searchsorted(training.columns, needed), among, training.matrix
        )
        if smaller is not None:
            self._similarity, self._columns = smaller, needed

    def _samples(self, X: Any, similarity: Similarity, *, reset: bool) -> Any:
        """X as the kernel takes it. Tables have their width and column names recorded, or checked."""
        is_named = isinstance(similarity, Function) and isinstance(similarity.function, str)
        if not (is_named or isinstance(similarity, Precomputed)):
            # Views by name have to be cut into folds and to the support, which a plain mapping cannot be.
            by_name = isinstance(X, Mapping) and isinstance(self.kernel, kernels.KernelStack)
            X = kernels.MultiViewData(X) if by_name else X
            count(X)
            return X
        samples = similarity.samples(X)
        if is_named:
            _require_finite_features(samples)
        if reset:
            self._column_names = column_names(X)
        require_same_order(column_names(X), self._column_names)
        if reset and not is_named:
            require_aligned(X)
        # A wrong shape of precomputed similarities has a better message of its own.
        has_names = hasattr(X, "columns") or hasattr(self, "feature_names_in_")
        if reset or is_named or has_names:
            try:
                validate_data(self, X, reset=reset, skip_check_array=True)
            except ValueError as error:
                raise InputError(str(error)) from error
        return samples

    def _block(self, similarity: Similarity, X: Any, trailing: tuple[int, ...]) -> np.ndarray:
        what = "The test matrix" if isinstance(similarity, Precomputed) else "The kernel's test block"
        block = scoring_array(similarity.block(X), what, trailing, type(self).__name__)
        if not isinstance(similarity, Precomputed) and len(block) != count(X):
            raise InputError(f"{what} has {len(block)} rows for {count(X)} samples.")
        return block


def _require_finite_features(X: Any) -> None:
    if not sparse.issparse(X):
        require_finite(X, "X")
    elif (bad := np.flatnonzero(~np.isfinite(X.data))).size:
        row = np.searchsorted(X.indptr, bad[0], side="right") - 1
        raise InputError(f"X contains NaN or infinity at row {row}, column {X.indices[bad[0]]}.")


def require_flag(name: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}.")


def check_formulation_input(formulation: Any, data: Mapping[str, Any]) -> None:
    if not isinstance(formulation, Formulation):
        raise InputError(
            f"formulation must be an instance of a Formulation, such as KreinDual(), not {formulation!r}."
        )
    formulation.check_parameters()
    name, wanted = type(formulation).__name__, formulation.sample_data
    if isinstance(wanted, str):
        raise InputError(f"{name}.sample_data must be a tuple of names: ({wanted!r},).")
    if unknown := sorted(data.keys() - set(wanted)):
        raise InputError(f"fit got {', '.join(unknown)}, which {name} does not list in sample_data {wanted}.")
    if missing := [key for key in wanted if data.get(key) is None]:
        hint = " scikit-learn's searches keep the name groups for their folds." if "groups" in missing else ""
        raise InputError(f"{name} needs per-sample data: call fit(X, y, {missing[0]}=...).{hint}")
