"""Scores of tuned methods on samples that took no part in fitting them."""

import time
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold

from kreinopt.errors import InputError
from kreinopt.estimators import labels_of
from kreinopt.io import Dataset, listing
from kreinopt.kernels import naming
from kreinopt.model_selection._graded import graded_score
from kreinopt.model_selection._kernels import Progress
from kreinopt.model_selection._methods import Splits, Tuned
from kreinopt.model_selection._selection import (
    Plan,
    check_input,
    require_classes,
    require_labels,
    training_matrix,
    training_rows,
)

DEFAULT_FOLDS = 5


@dataclass(frozen=True)
class Evaluation:
    """`report` is plain data, ready for JSON. Each method's `predicted` labels run along `true`."""

    report: dict[str, Any]
    true: np.ndarray
    predicted: dict[str, np.ndarray]


@dataclass
class _Record:
    """One method's outcomes, fold by fold."""

    scores: list[dict[str, float]] = field(default_factory=list)
    models: list[dict[str, Any]] = field(default_factory=list)
    predicted: list[np.ndarray] = field(default_factory=list)
    seconds: float = 0.0


def mean_recall(true: np.ndarray, predicted: np.ndarray) -> float:
    """Balanced accuracy. Unlike scikit-learn's, it takes a prediction of an absent class without a warning."""
    return float(recall_score(true, predicted, labels=np.unique(true), average="macro"))


def scores_of(
    true: np.ndarray, predicted: np.ndarray, parents: dict[str, str], values: np.ndarray | None = None
) -> dict[str, float]:
    """`values` are decision values. They give an AUC if they are a vector and both classes are present."""
    present = np.unique(true)
    scores = {
        "accuracy": float(np.mean(true == predicted)),
        "balanced_accuracy": mean_recall(true, predicted),
    }
    if values is not None and values.ndim == 1 and len(present) == 2:
        scores["auc"] = float(roc_auc_score(true == present[1], values))
    if parents:
        scores["graded_score"] = graded_score(true, predicted, parents=parents)
    return scores


def describe(tuned: Tuned) -> dict[str, Any]:
    """What is worth telling of a fitted model. A baseline may have no support and no solver."""
    solutions = getattr(tuned.model, "solutions_", [])
    return {
        "params": tuned.params,
        "support": len(tuned.model.support_) if hasattr(tuned.model, "support_") else None,
        "solvers": sorted({solution.solver for solution in solutions}),
        "certified": all(solution.status == "optimal" for solution in solutions),
    }


def outer_splits(dataset: Dataset, folds: int | None, seed: int) -> Splits:
    """The dataset's own split if it has one and no folds are asked for, and otherwise stratified folds."""
    y, train = require_labels(dataset), training_rows(dataset)
    require_classes(y)
    if folds is None and len(train) < len(y):
        test = np.setdiff1d(np.arange(len(y)), train)
        if (unseen := np.setdiff1d(y[test], y[train])).size:
            raise InputError(
                f"The test part has classes that the training part lacks: {listing(unseen)}. "
                "With --folds, all samples are cross-validated instead."
            )
        return [(train, test)]
    folds = folds or DEFAULT_FOLDS
    classes, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    if (fewest := counts.min()) < folds:
        remedy = f"Use --folds {fewest}, or leave" if fewest > 1 else "Check the labels' spelling, or leave"
        rare = classes[counts == fewest]
        have = f"classes {listing(rare)} each have" if len(rare) > 1 else f"class {listing(rare)} has"
        raise InputError(
            f"Too few samples for {folds} folds: the {have} {fewest}. {remedy} those samples out."
        )
    return list(StratifiedKFold(folds, shuffle=True, random_state=seed).split(codes, codes))


def evaluate(dataset: Dataset, plan: Plan, splits: Splits, progress: Progress) -> Evaluation:
    """Tune, fit and score each method on each split. All methods meet the same matrices."""
    check_input(dataset, plan)
    y = require_labels(dataset)
    records = {method.name: _Record() for method in plan.methods}
    iotas: list[float] = []
    majority, kernels, kernel_seconds = [], [], 0.0
    total = len(splits) * (1 + len(records))
    for fold, (train, test) in enumerate(splits):
        stage = f"Fold {fold + 1} of {len(splits)}" if len(splits) > 1 else "Training part"
        done = fold * (1 + len(records))
        advance = partial(progress, f"{stage}: similarities", done, total)
        advance()
        start = time.perf_counter()
        with naming(stage):
            training = training_matrix(dataset, train, plan, advance)
            block = training.block(test)
        kernel_seconds += time.perf_counter() - start
        kernels.append(training.params)
        iotas = iotas or training.indefiniteness()
        classes, counts = np.unique(y[train], return_counts=True)
        majority.append(scores_of(y[test], np.full(len(test), classes[counts.argmax()]), dataset.parents))
        for step, method in enumerate(plan.methods, done + 1):
            progress(f"{stage}: {method.name}", step, total)
            record, start = records[method.name], time.perf_counter()
            tuned = training.tuned(method, plan)
            values = tuned.model.decision_function(block)
            record.seconds += time.perf_counter() - start
            record.predicted.append(labels_of(values, classes))
            record.scores.append(scores_of(y[test], record.predicted[-1], dataset.parents, values))
            record.models.append(describe(tuned))

    baseline = _means(majority)
    shared = {"majority_baseline": baseline["accuracy"], "indefiniteness": float(np.mean(iotas))}
    report = {
        "results": [{"method": name, **_summary(record), **shared} for name, record in records.items()],
        "majority": baseline,
        "kind": dataset.kind,
        "n_samples": len(y),
        "n_classes": len(np.unique(y)),
        "n_folds": len(splits),
        "n_train": [len(train) for train, _ in splits],
        "indefiniteness": iotas,
        "kernel_params": kernels,
        "kernel_seconds": kernel_seconds,
    }
    predicted = {name: np.concatenate(record.predicted) for name, record in records.items()}
    return Evaluation(report, np.concatenate([y[test] for _, test in splits]), predicted)


def _means(folds: list[dict[str, float]]) -> dict[str, float]:
    return {name: float(np.mean([fold[name] for fold in folds])) for name in folds[0]}


def _summary(record: _Record) -> dict[str, Any]:
    accuracies = [fold["accuracy"] for fold in record.scores]
    supports = [model["support"] for model in record.models]
    return {
        **_means(record.scores),
        "accuracy_std": float(np.std(accuracies)),
        "fold_accuracies": accuracies,
        "support_size": None if None in supports else float(np.mean(supports)),
        "solver": ", ".join(sorted({name for model in record.models for name in model["solvers"]})) or None,
        "certified": all(model["certified"] for model in record.models),
        "seconds": record.seconds,
        "params": [model["params"] for model in record.models],
    }
