"""From an estimator's X to the Gram that statements see, and from their coefficients back to its rows."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from kreinopt.errors import DISTANCE_ADVICE, DataWarning, FormulationError, InputError, stack_matrix
from kreinopt.estimators._similarity import Precomputed, Similarity, count, take
from kreinopt.estimators._targets import Targets
from kreinopt.formulations import Formulation
from kreinopt.gram import LANDMARK_ADVICE, Gram, GramStack, LandmarkGram, looks_like_distances
from kreinopt.kernels import symmetrized
from kreinopt.validation import (
    require_count,
    require_finite,
    require_memory,
    require_symmetric,
    scoring_array,
    training_array,
)

_COMPUTED = "The kernel's matrix"


@dataclass(frozen=True, eq=False)
class Training:
    """`similarity` has the caller's rows `columns` as its columns. `matrix` is them against themselves."""

    gram: Gram | GramStack
    targets: Targets
    similarity: Similarity
    columns: np.ndarray
    matrix: np.ndarray

    def spread(self, coef: np.ndarray) -> np.ndarray:
        """A statement's coefficients, as one for each of the caller's rows."""
        expected = (len(self.targets.rows), *self.matrix.shape[2:])
        if coef.shape != expected or not np.isfinite(coef).all():
            found = "NaN or infinity in it" if coef.shape == expected else f"shape {coef.shape}"
            raise FormulationError(f"coef must be finite and of shape {expected}, and has {found}.")
        full = np.zeros((self.targets.n_samples, *expected[1:]))
        if isinstance(self.gram, LandmarkGram):
            full[self.columns] = self.gram.landmark_coefficients(coef)
        else:
            full[self.targets.rows] = coef
        return full


def prepare_dense(
    X: Any, targets: Targets, similarity: Similarity, formulation: Formulation, *, symmetrize: bool
) -> Training:
    is_given, n = isinstance(similarity, Precomputed), targets.n_samples
    if not is_given:
        _require_as_many(count(X), n)
    require_dense_memory(n, similarity, formulation)
    similarity, matrix = similarity.fit(X)
    what = "The similarity matrix" if is_given else _COMPUTED
    if not is_given:
        _require_square(matrix, n)
    matrix = training_array(matrix, what, stack=formulation.takes_stack)
    _require_as_many(len(matrix), n)
    if formulation.takes_stack and matrix.ndim == 2:
        matrix = matrix[:, :, None]
    used = _symmetrized(matrix, what) if symmetrize else matrix
    if len(targets.rows) < n:
        # Checked before the cut, so that an error names the caller's rows.
        require_finite(used, what)
        if formulation.symmetric:
            require_symmetric(used)
        used = used[np.ix_(targets.rows, targets.rows)]
    gram = GramStack(used) if formulation.takes_stack else Gram(used, symmetric=formulation.symmetric)
    for m, one in enumerate(gram if isinstance(gram, GramStack) else [gram]):
        if looks_like_distances(one.matrix):
            place = stack_matrix(m) if formulation.takes_stack else what
            warnings.warn(
                place
                + " looks like distances: its diagonal is zero and the rest is positive. "
                + DISTANCE_ADVICE,
                DataWarning,
                stacklevel=6,
            )
    return Training(gram, targets, similarity, np.arange(n), matrix)


def require_dense_memory(n: int, similarity: Similarity, formulation: Formulation) -> None:
    # The kernel itself, and three more such arrays while it is decomposed. A stack sees to its own.
    is_decomposed = formulation.symmetric and not formulation.takes_stack
    arrays = (not isinstance(similarity, Precomputed)) + 3 * is_decomposed
    require_memory(arrays * 8 * n**2, f"A dense fit on {n:,} samples", LANDMARK_ADVICE)


def prepare_landmarks(
    X: Any, targets: Targets, similarity: Similarity, n_landmarks: int, random_state: Any, *, symmetrize: bool
) -> Training:
    require_count("n_landmarks", n_landmarks)
    _require_as_many(count(X), targets.n_samples)
    rows = targets.rows
    size = min(n_landmarks, len(rows))
    require_memory(
        8 * size * (2 * len(rows) + 4 * size), f"{size:,} landmarks of {len(rows):,} samples", "Use fewer."
    )
    is_generator = isinstance(random_state, np.random.Generator)
    random = random_state if is_generator else check_random_state(random_state)
    columns = np.sort(random.choice(rows, size, replace=False))
    similarity, matrix = similarity.fit(take(X, columns))
    _require_square(matrix, size)
    matrix = training_array(matrix, _COMPUTED, stack=False)
    among = Gram(_symmetrized(matrix, _COMPUTED) if symmetrize else matrix)

    def to_landmarks(chunk: slice) -> np.ndarray:
        what = f"The kernel's block from sample {rows[chunk][0]} on"
        return scoring_array(similarity.block(take(X, rows[chunk])), what, (size,), "the kernel")

    return Training(LandmarkGram(among, to_landmarks, len(rows)), targets, similarity, columns, matrix)


def _require_square(matrix: Any, n: int) -> None:
    shape = getattr(matrix, "shape", ())  # a list is left to the checks of layout, and so is a stack
    if np.isscalar(matrix) or (0 < len(shape) < 3 and shape != (n, n)):
        raise InputError(
            f"The kernel must give a ({n}, {n}) matrix for {n} training samples, and gave shape {shape}. "
            "It takes two sequences of samples, not two samples."
        )


def _symmetrized(matrix: np.ndarray, what: str) -> np.ndarray:
    require_finite(matrix, what)
    return symmetrized(matrix)


def _require_as_many(n_rows: int, n_labels: int) -> None:
    if n_rows != n_labels:
        raise InputError(f"X has {n_rows} samples and y has {n_labels} labels: the numbers must be equal.")
