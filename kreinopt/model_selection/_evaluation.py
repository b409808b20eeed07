"""Scores of tuned methods on samples that took no part in fitting them."""

import time
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from kreinopt.errors import about
from kreinopt.gram import Gram
from kreinopt.kernels import matrices, symmetrized
from kreinopt.model_selection._folds import outer_splits
from kreinopt.model_selection._plan import Plan, planned
from kreinopt.model_selection._scores import scores_of
from kreinopt.model_selection._training import Training
from kreinopt.model_selection.recipes import Progress, silently

_SAMPLES_FOR_SPECTRUM = 2000


@dataclass(frozen=True)
class Evaluation:
    """`report` is what `kreinopt evaluate --json` prints. Each method's `predicted` runs along `true`."""

    report: dict[str, Any]
    true: np.ndarray
    predicted: dict[str, np.ndarray]


class _Outcome(NamedTuple):
    """Of one method on one fold."""

    scores: dict[str, float]
    model: dict[str, Any]
    predicted: np.ndarray
    seconds: float


class _Fold(NamedTuple):
    outcomes: list[_Outcome]
    baseline: dict[str, float]
    kernel_params: dict[str, Any]
    kernel_seconds: float
    indefiniteness: list[float]


def evaluate(
    X: Any, y: Any = None, *, folds: Any = None, progress: Progress = silently, **options: Any
) -> Evaluation:
    """Score methods by nested cross-validation. All of them meet the same folds and matrices.

    Parameters
    ----------
    X, y : a dataset from `kreinopt.io.read_dataset`; or a matrix, a stack or networkx graphs, and their labels.
    folds : their number, or a list of (train, test) rows. By default the dataset's own split, or else 5.
    progress : called as `progress(stage, done, total)`.
    method : a name, a formulation, a scikit-learn estimator of a precomputed kernel or a `Method`; or a list.
    params : values to fix or search, as `--set` gives them: `{"C": [1, 10]}`.
    data : the per-sample arrays that formulations name.

    Every other flag of `kreinopt evaluate` about methods and kernels is an argument of the same name.
    """
    plan = planned(X, y, **options)
    splits = outer_splits(plan.dataset, folds, plan.seed)
    plan = plan.prepared(progress)
    done = [_fold(plan, *split, k, len(splits), progress) for k, split in enumerate(splits)]
    dataset, baseline, iotas = plan.dataset, _means([fold.baseline for fold in done]), done[0].indefiniteness
    by_method = {method.name: [fold.outcomes[k] for fold in done] for k, method in enumerate(plan.methods)}
    shared = {"majority_baseline": baseline["accuracy"], "indefiniteness": float(np.mean(iotas))}
    report = {
        "results": [{"method": name, **_summary(outcomes), **shared} for name, outcomes in by_method.items()],
        "majority": baseline,
        **dataset.summary(),
        "n_folds": len(splits),
        "n_train": [len(train) for train, _ in splits],
        "indefiniteness": iotas,
        "kernel_params": [fold.kernel_params for fold in done],
        "kernel_seconds": sum(fold.kernel_seconds for fold in done),
    }
    predicted = {
        name: np.concatenate([o.predicted for o in outcomes]) for name, outcomes in by_method.items()
    }
    return Evaluation(report, np.concatenate([dataset.y[test] for _, test in splits]), predicted)


def _fold(
    plan: Plan, train: np.ndarray, test: np.ndarray, number: int, n_folds: int, progress: Progress
) -> _Fold:
    y, parents, steps = plan.dataset.y, plan.dataset.parents, 1 + len(plan.methods)
    stage = f"Fold {number + 1} of {n_folds}" if n_folds > 1 else "Training part"
    progress(f"{stage}: similarities", number * steps, n_folds * steps)
    start = time.perf_counter()
    with about(stage):
        training = Training(plan, train)
        block = training.block(test)
    kernel_seconds, outcomes = time.perf_counter() - start, []
    for step, method in enumerate(plan.methods, number * steps + 1):
        progress(f"{stage}: {method.name}", step, n_folds * steps)
        start = time.perf_counter()
        found = training.tuned(method)
        predicted, seconds = found.model.predict(block), time.perf_counter() - start
        values = found.model.decision_function(block) if hasattr(found.model, "decision_function") else None
        outcomes.append(
            _Outcome(scores_of(y[test], predicted, parents, values), found.summary(), predicted, seconds)
        )
    classes, counts = np.unique(y[train], return_counts=True)
    baseline = scores_of(y[test], np.full(len(test), classes[counts.argmax()]), parents)
    return _Fold(
        outcomes, baseline, training.params, kernel_seconds, [] if number else _iotas(training.matrix)
    )


def _iotas(K: np.ndarray) -> list[float]:
    """ι of each matrix's symmetric part; of a large one, from every second or third sample."""
    step = -(-len(K) // _SAMPLES_FOR_SPECTRUM)
    return [Gram(part).spectrum.indefiniteness for part in matrices(symmetrized(K[::step, ::step]))]


def _means(folds: list[dict[str, float]]) -> dict[str, float]:
    return {name: float(np.mean([fold[name] for fold in folds])) for name in folds[0]}


def _summary(outcomes: list[_Outcome]) -> dict[str, Any]:
    accuracies, models = [o.scores["accuracy"] for o in outcomes], [o.model for o in outcomes]
    supports = [model["support"] for model in models]
    return {
        **_means([o.scores for o in outcomes]),
        "accuracy_std": float(np.std(accuracies)),
        "fold_accuracies": accuracies,
        "support_size": None if None in supports else float(np.mean(supports)),
        "solver": ", ".join(sorted({name for model in models for name in model["solvers"]})) or None,
        "certified": all(model["certified"] for model in models),
        "seconds": sum(o.seconds for o in outcomes),
        "params": [model["params"] for model in models],
    }
