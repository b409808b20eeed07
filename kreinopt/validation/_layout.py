"""Checks that proximities have the shape, and the order of columns, that a method or a transformer wants."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np

from kreinopt.errors import DataWarning, InputError
from kreinopt.validation._checks import as_floats, require_finite


def _as_array(X: Any, what: str) -> np.ndarray:
    first = X[0] if isinstance(X, list | tuple) and X else None
    if len(getattr(first, "shape", ())) == 2:
        raise InputError(
            f"{what} is a list of {len(X)} matrices. Several kernels go in one array of shape (n, n, M): "
            "np.stack(matrices, axis=-1)."
        )
    if hasattr(X, "adjacency") or hasattr(first, "adjacency"):
        raise InputError(
            f"{what} holds graphs, not similarities. Pass a kernel, such as kernel=BagOfPaths()."
        )
    values = as_floats(X, what)
    if values.ndim not in (2, 3):
        raise InputError(
            f"{what} must be a matrix, and has shape {values.shape}. Reshape your data: "
            "a single test sample is one row, X.reshape(1, -1)."
        )
    if not values.size:
        raise InputError(
            f"{what} is empty: {len(values)} sample(s) and {values.shape[1]} feature(s) "
            f"(shape={values.shape}) while a minimum of 1 is required."
        )
    return values


def training_array(X: Any, what: str, *, stack: bool) -> np.ndarray:
    """An (n, n) matrix, or an (n, n, M) stack for a method that takes one."""
    values = _as_array(X, what)
    shape = values.shape
    if values.ndim == 3 and not stack:
        raise InputError(
            f"{what} has shape {shape}, and this method takes one (n, n) matrix. "
            "ASKFClassifier takes an (n, n, M) stack."
        )
    if values.ndim == 3 and shape[0] != shape[1] == shape[2]:
        raise InputError(
            f"{what} has shape {shape}, which looks like (M, n, n). A stack must be (n, n, M): "
            "np.moveaxis(X, 0, -1)."
        )
    if shape[0] != shape[1]:
        require_finite(values, what)
        raise InputError(
            f"{what} must be square, with a row and a column for each training sample, and has shape "
            f'{shape}. If these are features, they need a kernel first: a classifier takes kernel="rbf".'
        )
    return values


def column_names(X: Any) -> list[Any] | None:
    return _names(getattr(X, "columns", ()))


def require_aligned(X: Any) -> None:
    """Refuse a table whose rows and columns name the same samples in different orders."""
    if (columns := column_names(X)) is not None:
        require_same_order(columns, _names(getattr(X, "index", ())), "its rows")


def require_same_order(columns: list[Any] | None, wanted: list[Any] | None, of: str = "those in fit") -> None:
    """scikit-learn compares names only if they are text, and samples are often numbered."""
    if columns is None or wanted is None or len(columns) != len(wanted) or set(columns) != set(wanted):
        return
    for i, (found, name) in enumerate(zip(columns, wanted, strict=True)):
        if found != name:
            raise InputError(
                f"The columns of X must be in the same order as {of}, but column {i} is {found!r} "
                f"where {name!r} belongs."
            )


def plain_column_names(X: Any) -> list[str | int]:
    """As JSON can hold them."""
    return [int(name) if isinstance(name, Integral) else str(name) for name in column_names(X) or ()]


def require_known_columns(X: Any, known: list[str | int]) -> None:
    """Names that are text must be those of training. Numbers must not be those in another order."""
    names = plain_column_names(X)
    for found, name in zip(names, known, strict=False):
        if found != name and isinstance(found, str) and isinstance(name, str):
            raise InputError(f"Column {found!r} stands where {name!r} stood in training.")
    require_same_order(names, known)


def warn_of_label_order(X: Any, y: Any) -> None:
    """Labels go by position, as in scikit-learn, even where pandas would align them."""
    if hasattr(X, "columns") and hasattr(y, "iloc"):
        rows, labelled = _names(X.index), _names(y.index)
        if rows and labelled and rows != labelled and set(rows) == set(labelled):
            warnings.warn(
                "y names the same samples as the rows of X, but in another order, and labels go by position. "
                "To match them by name, pass y.loc[X.index].",
                DataWarning,
                stacklevel=4,
            )


def _names(axis: Any) -> list[Any] | None:
    # A RangeIndex is what pandas gives a table that has no names.
    return None if type(axis).__name__ == "RangeIndex" else list(axis) or None


def scoring_array(X: Any, what: str, trailing: tuple[int, ...], owner: str) -> np.ndarray:
    """A block with a row for each test sample. `trailing` is the shape that a row must have."""
    values = _as_array(X, what)
    require_finite(values, what)
    if values.shape[1:] != trailing and not (len(trailing) == 2 and (*values.shape[1:], 1) == trailing):
        wanted = ", ".join(map(str, trailing))
        count = (
            f"X has {values.shape[1]} features, but {owner} is expecting {trailing[0]} features as input. "
        )
        raise InputError(
            f"{count if values.shape[1] != trailing[0] else ''}{what} must have shape (n_test, {wanted}), "
            "with a row for each test sample and a column for each training sample, "
            f"and has shape {values.shape}."
        )
    return values.reshape(len(values), *trailing)
