"""The four ways to give a kernel: precomputed, by name, as a callable, and as a transformer.

Each is fitted to training samples, the columns, and then gives the block of any samples against them.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels
from sklearn.utils import check_array, gen_batches, get_tags

from kreinopt import kernels
from kreinopt.errors import InputError, KreinoptError
from kreinopt.validation import as_floats, count, require_finite, scoring_array, take

_ROWS_VERIFIED = 8
_ENTRIES_AT_ONCE = 2**24


def is_pairwise(kernel: Any) -> bool:
    """Whether X has a column for each training sample, so that folds must cut it both ways."""
    if hasattr(kernel, "__sklearn_tags__"):
        return get_tags(kernel).input_tags.pairwise
    return isinstance(kernel, str) and kernel == "precomputed"


@dataclass(frozen=True, eq=False)
class Similarity:
    @property
    def pairwise(self) -> bool:
        return False

    @property
    def reads_tables(self) -> bool:
        """Whether X is a table of numbers, whose columns the estimator must keep track of."""
        return False

    def samples(self, X: Any) -> Any:
        """X as the kernel takes it."""
        return X

    def fit(self, X: Any) -> tuple["Similarity", Any]:
        """The kernel with X as its columns, and the matrix of X against itself."""
        return self, X

    def block(self, X: Any) -> Any:
        return X

    def checked_blocks(self, X: Any, shape: tuple[int, ...], owner: str) -> Iterator[np.ndarray]:
        """The block of X, in parts that fit in memory. `shape` is that of a row."""
        n, block = count(X), scoring_array(self.block(X), "The kernel's test block", shape, owner)
        if len(block) != n:
            raise InputError(f"The kernel's test block has {len(block)} rows for {n} samples.")
        yield block

    def restrict(self, columns: np.ndarray, X: Any, matrix: np.ndarray) -> "Similarity | None":
        """The kernel with only these columns, or None if there is no such thing."""
        return None


class Precomputed(Similarity):
    pairwise = reads_tables = True

    def checked_blocks(self, X: Any, shape: tuple[int, ...], owner: str) -> Iterator[np.ndarray]:
        yield scoring_array(X, "The test matrix", shape, owner)


@dataclass(frozen=True, eq=False)
class Function(Similarity):
    """A kernel by name or as a callable."""

    function: str | Callable[..., Any]
    params: Mapping[str, Any]
    columns: Any = None

    @property
    def reads_tables(self) -> bool:
        return isinstance(self.function, str)

    def samples(self, X: Any) -> Any:
        if callable(self.function):
            return X
        try:
            X = check_array(X, accept_sparse="csr", dtype=np.float64, ensure_all_finite=False, input_name="X")
        except ValueError as error:
            raise InputError(
                f"The kernel {self.function!r} needs a table of numeric features: {error}"
            ) from error
        if not sparse.issparse(X):
            require_finite(X, "X")
        elif (bad := np.flatnonzero(~np.isfinite(X.data))).size:
            row = np.searchsorted(X.indptr, bad[0], side="right") - 1
            raise InputError(f"X contains NaN or infinity at row {row}, column {X.indices[bad[0]]}.")
        return X

    def checked_blocks(self, X: Any, shape: tuple[int, ...], owner: str) -> Iterator[np.ndarray]:
        if not count(X):
            raise InputError("X holds no sample.")
        for rows in gen_batches(count(X), max(1, _ENTRIES_AT_ONCE // math.prod(shape))):
            yield from super().checked_blocks(take(X, np.r_[rows]), shape, owner)

    def fit(self, X: Any) -> tuple["Function", Any]:
        fitted = replace(self, columns=X)
        try:
            return fitted, fitted.block(X)
        except KreinoptError:
            raise
        except (AttributeError, IndexError, TypeError, ValueError) as error:
            raise InputError(
                f"The kernel raised {type(error).__name__}: {error}. It is given two sequences of samples, "
                "not two single samples, and must return the matrix of all their pairs."
            ) from error

    def block(self, X: Any) -> Any:
        if callable(self.function):
            return self.function(X, self.columns, **self.params)
        try:
            return pairwise_kernels(X, self.columns, metric=self.function, **self.params)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The kernel {self.function!r} with kernel_params {dict(self.params)} failed: {error}"
            ) from error

    def restrict(self, columns: np.ndarray, X: Any, matrix: np.ndarray) -> "Function":
        return replace(self, columns=take(X, columns))


@dataclass(frozen=True, eq=False)
class Transformed(Similarity):
    transformer: Any

    @property
    def pairwise(self) -> bool:
        return is_pairwise(self.transformer)

    def samples(self, X: Any) -> Any:
        # Views by name have to be cut into folds and to the support, which a plain mapping cannot be.
        by_name = isinstance(X, Mapping) and isinstance(self.transformer, kernels.KernelStack)
        return kernels.MultiViewData(X) if by_name else X

    def fit(self, X: Any) -> tuple["Transformed", Any]:
        transformer = clone(self.transformer, safe=False)
        return Transformed(transformer), transformer.fit_transform(X)

    def block(self, X: Any) -> Any:
        return self.transformer.transform(X)

    def restrict(self, columns: np.ndarray, X: Any, matrix: np.ndarray) -> "Transformed | None":
        if len(columns) == len(matrix) or self.pairwise:
            return None
        if hasattr(self.transformer, "restrict"):
            return Transformed(self.transformer.restrict(columns))
        # Refitting on fewer samples gives the same kernel only if the transformer learns nothing from them.
        rows = np.unique(np.linspace(0, len(matrix) - 1, _ROWS_VERIFIED).astype(int))
        try:
            smaller, _ = self.fit(take(X, columns))
            block = as_floats(smaller.block(take(X, rows)), "The kernel's block")
        except ValueError:
            return None
        expected = matrix[np.ix_(rows, columns)]
        same = block.size == expected.size and np.allclose(block.ravel(), expected.ravel(), rtol=1e-9, atol=0)
        return smaller if same else None


def similarity_of(kernel: Any, params: Any) -> Similarity:
    if not isinstance(params, Mapping | None):
        raise InputError(f"kernel_params must be a dict, not {params!r}.")
    if isinstance(kernel, type):
        raise InputError(f"kernel is the class {kernel.__name__}. Pass an instance: {kernel.__name__}().")
    is_transformer = hasattr(kernel, "fit_transform")
    if is_transformer or is_pairwise(kernel):
        if params:
            raise InputError("kernel_params are for a kernel given by name or as a callable.")
        return Transformed(kernel) if is_transformer else Precomputed()
    if isinstance(kernel, str) and isinstance(gamma := (params or {}).get("gamma"), str):
        raise InputError(f"gamma must be a number, not {gamma!r}. Left out, it is 1 / n_features.")
    if callable(kernel) or (isinstance(kernel, str) and kernel in kernel_metrics()):
        return Function(kernel, dict(params or {}))
    names = ", ".join(["precomputed", *sorted(kernel_metrics())])
    shown = repr(kernel) if isinstance(kernel, str) else f"of type {type(kernel).__name__}"
    raise InputError(f"Unknown kernel {shown}. Pass a callable, a kernel transformer, or one of: {names}.")
