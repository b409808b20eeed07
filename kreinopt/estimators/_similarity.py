"""The four ways to give a kernel: precomputed, by name, as a callable, and as a transformer.

Each is fitted to training samples, the columns, and then gives the block of any samples against them.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels
from sklearn.utils import _safe_indexing, check_array, get_tags

from kreinopt.errors import InputError
from kreinopt.validation import as_floats

_ROWS_VERIFIED = 8


def count(X: Any) -> int:
    if hasattr(X, "adjacency"):
        raise InputError("X is a single graph, and a list of graphs is wanted: pass [graph].")
    if isinstance(X, str | bytes | Mapping) or not (getattr(X, "shape", ()) or hasattr(X, "__len__")):
        raise InputError(f"X must be a sequence of samples, not a {type(X).__name__}.")
    return X.shape[0] if getattr(X, "shape", ()) else len(X)


def take(X: Any, rows: np.ndarray) -> Any:
    return _safe_indexing(X, rows)


def is_pairwise(kernel: Any) -> bool:
    """Whether X has a column for each training sample, so that folds must cut it both ways."""
    if hasattr(kernel, "__sklearn_tags__"):
        return get_tags(kernel).input_tags.pairwise
    return isinstance(kernel, str) and kernel == "precomputed"


@dataclass(frozen=True, eq=False)
class Precomputed:
    def samples(self, X: Any) -> Any:
        return X

    def fit(self, X: Any) -> tuple["Precomputed", Any]:
        """The kernel with X as its columns, and the matrix of X against itself."""
        return self, X

    def block(self, X: Any) -> Any:
        return X

    def restrict(self, columns: np.ndarray, X: Any, matrix: np.ndarray) -> None:
        """The kernel with only these columns, or None if there is no such thing."""


@dataclass(frozen=True, eq=False)
class Function:
    """A kernel by name or as a callable."""

    function: str | Callable[..., Any]
    params: Mapping[str, Any]
    columns: Any = None

    def samples(self, X: Any) -> Any:
        if callable(self.function):
            return X
        try:
            return check_array(
                X, accept_sparse="csr", dtype=np.float64, ensure_all_finite=False, input_name="X"
            )
        except ValueError as error:
            raise InputError(
                f"The kernel {self.function!r} needs a table of numeric features: {error}"
            ) from error

    def fit(self, X: Any) -> tuple["Function", Any]:
        fitted = replace(self, columns=X)
        return fitted, fitted.block(X)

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
class Transformed:
    transformer: Any

    def samples(self, X: Any) -> Any:
        return X

    def fit(self, X: Any) -> tuple["Transformed", Any]:
        transformer = clone(self.transformer, safe=False)
        return Transformed(transformer), transformer.fit_transform(X)

    def block(self, X: Any) -> Any:
        return self.transformer.transform(X)

    def restrict(self, columns: np.ndarray, X: Any, matrix: np.ndarray) -> "Transformed | None":
        if len(columns) == len(matrix) or is_pairwise(self.transformer):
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


Similarity = Precomputed | Function | Transformed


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
