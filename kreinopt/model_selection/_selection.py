"""From a dataset's training rows to tuned models. `fit` and each fold of `evaluate` come through here."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils import resample

from kreinopt.errors import ConvergenceWarning, DataWarning, InputError, SolverError, about, text_of
from kreinopt.gram import Gram
from kreinopt.io import Dataset, listing
from kreinopt.kernels import DoubleCenterer, KernelNormalizer, diagonal_of, matrices, naming, symmetrized
from kreinopt.model_selection._kernels import (
    KernelSettings,
    Progress,
    candidates,
    matrices_of,
    plain_kernel,
)
from kreinopt.model_selection._methods import Axis, Method, Tuned, Tuning, inner_splits, method_named, tune
from kreinopt.validation import require_symmetric

# Widths and lengths are compared on so many training samples, or on more where classes are many.
_SAMPLES_FOR_KERNEL, _SAMPLES_A_CLASS = 600, 15
_SAMPLES_FOR_SPECTRUM = 2000


@dataclass(frozen=True)
class Plan:
    """What to fit. `data` holds the per-sample arrays that formulations name, for the whole dataset."""

    methods: Sequence[Method]
    kernel: KernelSettings = field(default_factory=KernelSettings)
    tuning: Tuning = field(default_factory=Tuning)
    data: Mapping[str, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class TrainingMatrix:
    """The similarities among some rows of a dataset, and the fitted steps that made them from those alone."""

    dataset: Dataset
    rows: np.ndarray
    matrix: np.ndarray
    steps: list[tuple[str, Any]]
    params: dict[str, Any]

    def block(self, rows: np.ndarray) -> np.ndarray:
        """Other rows against the training rows."""
        X = _cut(self.dataset, rows, self.rows)
        for _, step in self.steps:
            X = step.transform(X)
        return X

    def tuned(self, method: Method, plan: Plan) -> Tuned:
        y = require_labels(self.dataset)[self.rows]
        data = {name: values[self.rows] for name, values in plan.data.items()}
        splits = inner_splits(y, plan.tuning.seed, method.inner_folds)
        try:
            return tune(method, self.matrix, y, splits, plan.tuning, data)
        except SolverError as error:
            raise SolverError(f"method {method.name}: " + text_of(error)) from error

    def predictor(self, model: Any) -> Any:
        """The steps and a model that was fitted to `matrix`, as one estimator of raw input."""
        return Pipeline([*self.steps, ("classifier", model)]) if self.steps else model

    def indefiniteness(self) -> list[float]:
        """ι of each matrix's symmetric part; of a large one, from every second or third sample."""
        step = -(-len(self.matrix) // _SAMPLES_FOR_SPECTRUM)
        parts = matrices(symmetrized(self.matrix[::step, ::step]))
        return [Gram(part).spectrum.indefiniteness for part in parts]


def require_labels(dataset: Dataset) -> np.ndarray:
    if dataset.labels is None:
        others = {
            "meshes": ", a subfolder for each class, or a .cla file",
            "graphs": ", or a subfolder for each class",
        }
        raise InputError(
            f"The input holds no labels. Give them with --labels FILE{others.get(dataset.kind, '')}."
        )
    return dataset.labels


def training_rows(dataset: Dataset) -> np.ndarray:
    """All rows but those that the dataset itself sets aside for testing."""
    return np.arange(len(dataset)) if dataset.split is None else np.flatnonzero(dataset.split != "test")


def require_classes(y: np.ndarray) -> None:
    classes = np.unique(y)
    if len(classes) < 2:
        raise InputError(f"A classifier needs at least two classes, and there is only {listing(classes)}.")
    if y.dtype.kind == "f" or len(classes) == len(y) > 2 * _SAMPLES_A_CLASS:
        raise InputError(
            f"The labels look like names or measurements, not classes: {listing(classes, 4)}. "
            "Choose their column or variable with --labels-key."
        )


def check_input(dataset: Dataset, plan: Plan) -> None:
    """Refuse now what a fold would refuse later, while an error can still name the user's own rows."""
    if dataset.kind == "graphs":
        longest = replace(plan.kernel, max_lengths=[max(plan.kernel.max_lengths or [1])])
        with about(sample=dataset.names):
            plain_kernel(dataset, longest).fit(dataset.data)
    if dataset.kind not in ("matrix", "stack"):
        return
    needs_symmetry = plan.kernel.dissimilarity or any(method.symmetric for method in plan.methods)
    for view, matrix in zip(dataset.views, matrices(dataset.data), strict=True):
        with naming(view):
            if needs_symmetry and not plan.kernel.symmetrize and (cause := asymmetry(matrix, dataset.names)):
                raise InputError(
                    f"the matrix is not symmetric: {cause}. --symmetrize averages it with its transpose, and "
                    "--method lp takes similarities as they are."
                )
            if plan.kernel.dissimilarity:
                with about(row=dataset.names, column=dataset.names):
                    centerer(plan.kernel).fit(matrix)


def _sample(names: Sequence[str] | None, place: int) -> str:
    return repr(names[place]) if names else str(place + 1)


def asymmetry(matrix: np.ndarray, names: Sequence[str] | None) -> str | None:
    """The pair of entries that differ most, if they differ by more than rounding."""
    try:
        require_symmetric(matrix)
    except InputError:
        i, j = np.unravel_index(np.abs(matrix - matrix.T).argmax(), matrix.shape)
        a, b = _sample(names, int(i)), _sample(names, int(j))
        there, back = matrix[i, j], matrix[j, i]
        return f"row {a}, column {b} holds {there:.10g}, and row {b}, column {a} holds {back:.10g}"
    return None


def training_matrix(
    dataset: Dataset, rows: np.ndarray, plan: Plan, advance: Callable[[], object]
) -> TrainingMatrix:
    """Choose, fit and apply the steps from raw input to similarities. `advance` is called now and then."""
    X = _cut(dataset, rows, rows)
    if dataset.kind in ("graphs", "meshes"):
        params, kernel = _best_kernel(dataset, X, require_labels(dataset)[rows], plan, advance)
        return TrainingMatrix(dataset, rows, kernel.fit_transform(X), [("kernel", kernel)], params)
    steps: list[tuple[str, Any]] = []
    if plan.kernel.dissimilarity:
        steps.append(("centre", centerer(plan.kernel)))
        X = steps[-1][1].fit_transform(X)
    elif plan.kernel.symmetrize:
        X = symmetrized(X)
    if X.ndim == 3:
        if (diagonal_of(X).mean(axis=0) > 0).all():
            steps.append(("scale", KernelNormalizer(scale="mean_diagonal")))
            X = steps[-1][1].fit_transform(X)
        else:
            message = "A matrix has no positive mean diagonal to divide it by, so all keep their own scales."
            warnings.warn(message, DataWarning, stacklevel=2)
    return TrainingMatrix(dataset, rows, X, steps, {})


def fit_method(dataset: Dataset, plan: Plan, progress: Progress) -> tuple[TrainingMatrix, Tuned]:
    """The plan's one method, tuned and fitted on the whole dataset."""
    (method,) = plan.methods
    require_classes(require_labels(dataset))
    check_input(dataset, plan)
    advance = partial(progress, "Similarities", 0, 2)
    advance()
    training = training_matrix(dataset, np.arange(len(dataset)), plan, advance)
    progress(f"Tuning {method.name}", 1, 2)
    return training, training.tuned(method, plan)


def centerer(settings: KernelSettings) -> DoubleCenterer:
    return DoubleCenterer(square=not settings.squared, symmetrize=settings.symmetrize)


def _cut(dataset: Dataset, rows: np.ndarray, columns: np.ndarray) -> Any:
    if dataset.kind in ("graphs", "meshes"):
        return [dataset.data[row] for row in rows]
    return dataset.data if len(rows) == len(columns) == len(dataset) else dataset.data[np.ix_(rows, columns)]


def _best_kernel(
    dataset: Dataset, samples: list[Any], y: np.ndarray, plan: Plan, advance: Callable[[], object]
) -> tuple[dict[str, Any], Any]:
    """One kernel for all methods: the one on which the Kreĭn SVM cross-validates best."""
    options = list(candidates(dataset, samples, plan.kernel))
    rows = _spread_over_classes(y, plan.tuning.seed)
    samples, y = [samples[row] for row in rows], y[rows]
    splits = inner_splits(y, plan.tuning.seed, n_folds=3)
    if len(options) == 1 or not splits:
        return options[0]
    judge = replace(method_named("krein"), grid={"C": Axis((1.0, 10.0, 100.0), 1)})
    tuning = replace(plan.tuning, solving={"class_weight": plan.tuning.solving.get("class_weight")})
    scores = []
    for K in matrices_of(options, samples, advance):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # these fits are not kept
            scores.append(tune(judge, K, y, splits, tuning, {}).score)
        advance()
    return options[int(np.argmax(np.array(scores)))]


def _spread_over_classes(y: np.ndarray, seed: int) -> np.ndarray:
    """A sample of the rows in the classes' proportions, in which no class is lost."""
    classes = [np.flatnonzero(y == label) for label in np.unique(y)]
    share = _SAMPLES_FOR_KERNEL / len(y)
    sizes = [min(len(rows), max(round(share * len(rows)), _SAMPLES_A_CLASS)) for rows in classes]
    drawn = [
        resample(rows, replace=False, n_samples=size, random_state=seed)
        for rows, size in zip(classes, sizes, strict=True)
    ]
    return np.sort(np.concatenate(drawn))
