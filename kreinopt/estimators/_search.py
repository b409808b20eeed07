"""Cross-validation over formulations that decomposes once a fold, and starts each solve from the last."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, Self

import cvxpy as cp
import numpy as np
from joblib import Parallel, delayed
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv

from kreinopt._checks import require_finite, require_symmetric
from kreinopt.errors import ConvergenceWarning, InputError
from kreinopt.estimators._base import StatementClassifier, check_formulation_input, labels_of, scores_of
from kreinopt.estimators._binary import BinaryFit
from kreinopt.estimators._layout import training_array
from kreinopt.estimators._similarity import count, is_pairwise, similarity_of, take
from kreinopt.estimators._targets import Targets, checked_labels
from kreinopt.formulations import Formulation
from kreinopt.program import Program, Task
from kreinopt.solvers._backend import Status
from kreinopt.solvers._convex import ConvexSolver
from kreinopt.solvers._solve import solve_quietly

Candidate = tuple[dict[str, Any], Formulation]


class _Scored(ClassifierMixin, BaseEstimator):
    """Lets a scikit-learn scorer read scores that are already there: its X is the scores."""

    classes_: np.ndarray

    def decision_function(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def predict(self, scores: np.ndarray) -> np.ndarray:
        return labels_of(scores, self.classes_)


class Search(StatementClassifier):
    """Sets `best_params_`, `best_score_` and `cv_results_` as GridSearchCV does, and refits on all samples."""

    cv: Any
    scoring: Any

    def _candidates(self) -> list[Candidate]:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search and refit. `groups` goes to the splitter."""
        return self._search(X, y, sample_weight, groups, {})

    def _search(self, X: Any, y: Any, sample_weight: Any, groups: Any, data: Mapping[str, Any]) -> Self:
        candidates = self._candidates()
        if not candidates:
            raise InputError("There is no value to search over.")
        formulations = [formulation for _, formulation in candidates]
        for formulation in formulations:
            check_formulation_input(formulation, data)
        self._solver_settings()
        samples = self._samples(X, similarity_of(self.kernel, self.kernel_params), reset=True)
        whole, labels = Targets.of(y, sample_weight, None, data), checked_labels(y)
        if is_pairwise(self.kernel):
            samples = training_array(samples, "The similarity matrix", stack=formulations[0].takes_stack)
        if count(samples) != len(labels):
            raise InputError(f"X has {count(samples)} samples and y has {len(labels)} labels.")
        self._check_whole(samples, formulations[0])

        folds = Parallel(n_jobs=self.n_jobs)(
            delayed(self._score_fold)(formulations, samples, labels, whole, train, test)
            for train, test in self._splits(labels, whole, groups)
        )
        scores, uncertified = np.array([fold[0] for fold in folds]), sum(fold[1] for fold in folds)
        if uncertified:
            warnings.warn(
                f"{uncertified} solves of the search were not certified. Raise max_iter or time_limit, "
                "loosen tol, or leave out the largest C.",
                ConvergenceWarning,
                stacklevel=3,
            )
        means = scores.mean(axis=0)
        if np.isnan(means).all():
            raise InputError("The score is undefined on some fold. Use fewer folds, or stratified ones.")
        best = int(np.nanargmax(means))
        self.best_params_, self.best_score_ = candidates[best][0], float(means[best])
        self.cv_results_ = {
            "params": [params for params, _ in candidates],
            **{f"split{k}_test_score": row for k, row in enumerate(scores)},
            "mean_test_score": means,
            "std_test_score": scores.std(axis=0),
            "rank_test_score": rankdata(-np.nan_to_num(means, nan=-np.inf), method="min"),
        }
        return self._fit(formulations[best], X, labels, sample_weight, data)

    def _check_whole(self, samples: Any, formulation: Formulation) -> None:
        """An error must name the caller's rows, not a fold's."""
        if is_pairwise(self.kernel):
            require_finite(samples, "The similarity matrix")
            if isinstance(self.kernel, str) and formulation.symmetric and not self.symmetrize:
                require_symmetric(samples)

    def _splits(self, labels: np.ndarray, whole: Targets, groups: Any) -> list[tuple[np.ndarray, np.ndarray]]:
        codes = np.searchsorted(whole.classes, labels)
        splitter = check_cv(self.cv, codes, classifier=True)
        counts = np.bincount(whole.codes)
        rarest = (
            f"The class {whole.classes.tolist()[counts.argmin()]!r} has {counts.min()} sample(s), too few"
        )
        if isinstance(self.cv, int) and counts.min() < self.cv:
            raise InputError(f"{rarest} for {self.cv} folds. Lower cv, or leave the class out.")
        splits = list(splitter.split(np.zeros((len(codes), 1)), codes, groups))
        for train, _ in splits:
            if absent := np.setdiff1d(whole.codes, codes[np.intersect1d(train, whole.rows)]).tolist():
                raise InputError(
                    f"A training fold has no sample of the class {whole.classes.tolist()[absent[0]]!r}."
                )
        return splits

    def _score_fold(
        self,
        formulations: Sequence[Formulation],
        X: Any,
        labels: np.ndarray,
        whole: Targets,
        train: np.ndarray,
        test: np.ndarray,
    ) -> tuple[list[float], int]:
        if is_pairwise(self.kernel):
            X_train, X_test = X[np.ix_(train, train)], X[np.ix_(test, train)]
        else:
            X_train, X_test = take(X, train), take(X, test)
        weight, position = np.zeros(len(labels)), np.zeros(len(labels), int)
        weight[whole.rows], position[whole.rows] = whole.weight, np.arange(len(whole.rows))
        data = {name: values[position[train]] for name, values in whole.data.items()}
        targets = Targets.of(labels[train], weight[train], self.class_weight, data)
        training = self._prepare(
            formulations[0], similarity_of(self.kernel, self.kernel_params), X_train, targets
        )
        block = self._block(training.similarity, X_test, training.matrix.shape[1:])

        by_task = [list(self._path(formulations, task)) for task in targets.tasks(training.gram)]
        scored = _Scored()
        scored.classes_ = targets.classes
        scorer = get_scorer(self.scoring or "accuracy")
        weighted = {} if np.all(weight == 1) else {"sample_weight": weight[test]}
        scores = []
        for fits in zip(*by_task, strict=True):
            coef = np.stack([training.spread(fit.coef)[training.columns] for fit in fits])
            values = scores_of(block, coef, np.array([fit.intercept for fit in fits]))
            scores.append(scorer(scored, values, labels[test], **weighted))
        return scores, sum(fit.solution.status != Status.OPTIMAL for fits in by_task for fit in fits)

    def _path(self, formulations: Sequence[Formulation], task: Task) -> Iterator[BinaryFit]:
        backend, settings = self._solver_settings()
        start = None
        for formulation in formulations:
            statement = formulation.program(task)
            if isinstance(statement, Program):
                solver = ConvexSolver(statement, start)
                yield BinaryFit.read(solver.solve(backend, settings), statement)
                start = solver.point
            else:  # where an alternation ends depends on where it starts, so it starts as a plain fit does
                yield BinaryFit.read(*solve_quietly(statement, backend, settings))


class SearchAlongC(Search):
    """For statements known to be linear in C, which can then be a parameter of one compilation."""

    def _path(self, formulations: Sequence[Formulation], task: Task) -> Iterator[BinaryFit]:
        backend, settings = self._solver_settings()
        for _, run in groupby(formulations, key=type):
            alike = list(run)
            values = [formulation.get_params()["C"] for formulation in alike]
            C = cp.Parameter(nonneg=True, name="C", value=min(values))
            program = clone(alike[0]).set_params(C=C).program(task)
            solver, fits = ConvexSolver(program), {}
            for value in sorted(set(values)):
                C.value = value
                fits[value] = BinaryFit.read(solver.solve(backend, settings), program)
            yield from (fits[value] for value in values)


def as_values(name: str, values: Any) -> list[Any]:
    if isinstance(values, str) or np.ndim(values) == 0:
        return [values]
    if not len(values):
        raise InputError(f"{name} is empty, so there is no value to search over.")
    return list(values.tolist() if isinstance(values, np.ndarray) else values)
