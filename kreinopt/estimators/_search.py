"""Cross-validation over formulations that decomposes once a fold."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed
from scipy.stats import rankdata

from kreinopt.errors import ConvergenceWarning, DataWarning, InfeasibleError, InputError, option
from kreinopt.estimators._base import StatementClassifier, check_formulation_input, scores_of
from kreinopt.estimators._binary import BinaryFit
from kreinopt.estimators._folds import Folds
from kreinopt.estimators._paths import Path, one_by_one
from kreinopt.estimators._similarity import count, is_pairwise, similarity_of, take
from kreinopt.estimators._training import _require_as_many, require_dense_memory
from kreinopt.formulations import Formulation
from kreinopt.solvers import Backend, Settings, Status
from kreinopt.validation import require_finite, require_symmetric, training_array, warn_of_label_order

Candidate = tuple[dict[str, Any], Formulation]


class Search(StatementClassifier):
    """Sets `best_params_`, `best_score_` and `cv_results_` as GridSearchCV does, then refits."""

    cv: Any
    scoring: Any

    def _candidates(self) -> list[Candidate]:
        raise NotImplementedError

    def _path(self) -> Path:
        return one_by_one

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search and refit. `groups` goes to the splitter."""
        return self._search(X, y, sample_weight, groups, {})

    def _search(self, X: Any, y: Any, sample_weight: Any, groups: Any, data: Mapping[str, Any]) -> Self:
        self._forget()
        candidates = self._candidates()
        if not candidates:
            raise InputError("There is no value to search over.")
        formulations = [formulation for _, formulation in candidates]
        for formulation in formulations:
            check_formulation_input(formulation, data)
        # Looked up here, since a worker process does not know the backends that the user registered.
        backend, settings = self._solver_settings()
        warn_of_label_order(X, y)
        folds = Folds(y, sample_weight, self.class_weight, data, self.scoring)
        samples = self._checked_whole(X, len(folds.labels), formulations[0])

        outcomes = Parallel(n_jobs=self.n_jobs)(
            delayed(self._score_fold)(formulations, samples, folds, train, test, backend, settings)
            for train, test in folds.split(self.cv, groups)
        )
        if uncertified := sum(outcome[1] for outcome in outcomes):
            limits = option("max_iter") + " or " + option("time_limit") + ", loosen " + option("tol")
            message = f"{uncertified} solves of the search were not certified. Raise " + limits
            warnings.warn(
                ConvergenceWarning(message + ", or leave out the largest C.", "search"), stacklevel=3
            )
        _report_infeasible([params for params, _ in candidates], [outcome[2] for outcome in outcomes])
        scores = np.array([outcome[0] for outcome in outcomes])
        means = scores.mean(axis=0)
        if np.isnan(means).all():
            raise InputError("The score is undefined on some fold. Use fewer folds, or stratified ones.")
        best = int(np.nanargmax(means))
        self._fit(formulations[best], X, folds.labels, sample_weight, data)
        self.best_params_, self.best_score_ = candidates[best][0], float(means[best])
        self.best_index_, tried = best, [params for params, _ in candidates]
        self.cv_results_ = {
            "params": tried,
            **{f"param_{name}": [p.get(name) for p in tried] for name in sorted(set().union(*tried))},
            **{f"split{k}_test_score": row for k, row in enumerate(scores)},
            "mean_test_score": means,
            "std_test_score": scores.std(axis=0),
            "rank_test_score": rankdata(-np.nan_to_num(means, nan=-np.inf), method="min"),
        }
        return self

    def _checked_whole(self, X: Any, n: int, formulation: Formulation) -> Any:
        """An error must name the caller's rows, not a fold's, and come before the folds' work."""
        similarity = similarity_of(self.kernel, self.kernel_params)
        samples = self._samples(X, similarity, reset=True)
        if is_pairwise(self.kernel):
            samples = training_array(samples, "The similarity matrix", stack=formulation.takes_stack)
            require_finite(samples, "The similarity matrix")
            if isinstance(self.kernel, str) and formulation.symmetric and not self.symmetrize:
                require_symmetric(samples)
        _require_as_many(count(samples), n)
        if getattr(self, "n_landmarks", None) is None:
            require_dense_memory(n, similarity, formulation)
        return samples

    def _score_fold(
        self,
        formulations: Sequence[Formulation],
        X: Any,
        folds: Folds,
        train: np.ndarray,
        test: np.ndarray,
        backend: Backend | None,
        settings: Settings,
    ) -> tuple[list[float], int, dict[int, str]]:
        """Each formulation's score, how many solves were not certified, and why some have no optimum."""
        train, targets = folds.training(train)
        if is_pairwise(self.kernel):
            X_train, X_test = X[np.ix_(train, train)], X[np.ix_(test, train)]
        else:
            X_train, X_test = take(X, train), take(X, test)
        similarity = similarity_of(self.kernel, self.kernel_params)
        training = self._prepare(formulations[0], similarity, X_train, targets)
        block = self._block(training.similarity, X_test, training.matrix.shape[1:])

        path = self._path()
        by_task = [list(path(formulations, task, backend, settings)) for task in targets.tasks(training.gram)]
        faults: dict[int, str] = {}
        scores, uncertified, places = [], 0, folds.places(targets)
        for index, outcomes in enumerate(zip(*by_task, strict=True)):
            fits = [outcome for outcome in outcomes if isinstance(outcome, BinaryFit)]
            for outcome, place in zip(outcomes, places, strict=True):
                if isinstance(outcome, InfeasibleError):
                    faults.setdefault(index, f"{place}{outcome}")
            if index in faults:
                scores.append(np.nan)
                continue
            coef = np.stack([training.spread(fit.coef)[training.columns] for fit in fits])
            values = scores_of(block, coef, np.array([fit.intercept for fit in fits]))
            scores.append(folds.score(values, targets, test))
            uncertified += sum(fit.solution.status != Status.OPTIMAL for fit in fits)
        return scores, uncertified, faults


def _report_infeasible(tried: list[dict[str, Any]], by_fold: list[dict[int, str]]) -> None:
    failed = sorted(set().union(*by_fold))
    if not failed:
        return
    fold, faults = next((k, faults) for k, faults in enumerate(by_fold) if failed[0] in faults)
    setting = ", ".join(f"{name} = {value}" for name, value in tried[failed[0]].items())
    first = f"With {setting}, on fold {fold + 1} of {len(by_fold)}: {faults[failed[0]]}"
    if len(failed) == len(tried):
        raise InfeasibleError(f"No setting of the search can be solved on every fold. {first}")
    message = f"The search left out {len(failed)} of {len(tried)} settings, which have no optimum. {first}"
    warnings.warn(DataWarning(message, topic="infeasible settings"), stacklevel=4)


def as_values(name: str, values: Any) -> list[Any]:
    if isinstance(values, str) or not np.iterable(values):
        return [values]
    listed = values.tolist() if isinstance(values, np.ndarray) else list(values)
    if not listed:
        raise InputError(f"{name} is empty, so there is no value to search over.")
    return listed
