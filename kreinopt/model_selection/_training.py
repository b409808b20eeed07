"""From training rows to tuned models. `tune` and each fold of `evaluate` come through here."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline

from kreinopt.errors import ConvergenceWarning, InputError, about
from kreinopt.kernels import matrices
from kreinopt.model_selection._folds import inner_splits, rows_for_kernel
from kreinopt.model_selection._methods import Axis, Method, method_of
from kreinopt.model_selection._plan import Plan, planned
from kreinopt.model_selection._search import Found, search
from kreinopt.model_selection.recipes import Candidate, Progress, silently
from kreinopt.support import blaming_user_code

_JUDGE = replace(method_of("krein"), grid={"C": Axis((1.0, 10.0, 100.0), 1)})


class Training:
    """The similarities among some rows of a prepared plan, and the steps that were fitted to those alone."""

    def __init__(self, plan: Plan, rows: np.ndarray) -> None:
        self.plan, self.rows = plan.take(rows), rows
        self._whole, X = plan.dataset, self.plan.dataset.data
        candidate = self._best(plan.recipe.candidates(plan.dataset, X))
        self.params = candidate.params
        self.steps, self.matrix = plan.recipe.fitted(candidate, X)

    def block(self, rows: np.ndarray) -> np.ndarray:
        """Other rows against the training rows."""
        X = self._whole.samples(rows, against=self.rows)
        for step in self.steps:
            X = step.transform(X)
        return X

    def tuned(self, method: Method) -> Found:
        plan, y = self.plan, self.plan.dataset.y
        splits = inner_splits(y, plan.seed, method.inner_folds)
        data = {name: plan.data[name] for name in method.sample_data}
        with blaming_user_code(), about(f"method {method.name}"):
            return search(method, self.matrix, y, splits, plan.scoring, plan.solving, **data)

    def _best(self, candidates: list[Candidate]) -> Candidate:
        """One kernel for all methods: the one on which the Kreĭn SVM cross-validates best."""
        plan = self.plan
        if len(candidates) == 1:
            return candidates[0]
        part = plan.dataset.take(rows_for_kernel(plan.dataset.y, plan.seed))
        if not (splits := inner_splits(part.y, plan.seed, n_folds=3)):
            return candidates[0]
        weights = {"class_weight": plan.solving.get("class_weight")}
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # these fits are not kept
            tried = plan.recipe.matrices(candidates, part.data)
            scores = np.array([search(_JUDGE, K, part.y, splits, plan.scoring, weights).score for K in tried])
        return candidates[scores.argmax()]


@dataclass(frozen=True)
class Tuned:
    """`model` takes raw samples, and `kreinopt.save` stores it. `report` is what `kreinopt fit --json` prints."""

    model: Any
    report: dict[str, Any]


def tune(
    X: Any, y: Any = None, *, use_all: bool = False, progress: Progress = silently, **options: Any
) -> Tuned:
    """Tune one method as a fold of `evaluate` does, with the same arguments, and fit it.

    A dataset's own test part is left out, unless `use_all` is set.
    """
    whole = planned(X, y, **options)
    if len(whole.methods) > 1:
        names = ", ".join(method.name for method in whole.methods)
        raise InputError(f"A model has one method, and was given {names}. evaluate compares them.")
    plan = (whole if use_all else whole.take(whole.dataset.training_rows)).prepared(progress)
    dataset, (method,) = plan.dataset, plan.methods
    progress("Similarities", 0, 2)
    training = Training(plan, np.arange(len(dataset)))
    progress(f"Tuning {method.name}", 1, 2)
    found = training.tuned(method)
    model = make_pipeline(*training.steps, found.model) if training.steps else found.model
    model.metadata_ = {
        "kind": dataset.kind,
        "names": dataset.names if dataset.is_pairwise else None,
        "views": [Path(view).name for view in dataset.views],
        "dissimilarity": bool(options.get("dissimilarity") or options.get("squared")),
        "parents": dataset.parents,
        "ranges": [(part.min(), part.max()) for part in matrices(dataset.data)]
        if dataset.is_pairwise
        else [],
    }
    report = {
        "method": method.name,
        "kind": dataset.kind,
        "n_samples": len(dataset),
        "n_left_out": len(whole.dataset) - len(dataset),
        "classes": found.model.classes_,
        "kernel_params": training.params,
        "scoring": options.get("scoring", "accuracy"),
        "tuning_score": found.score,
        **found.summary(),
    }
    return Tuned(model, report)
