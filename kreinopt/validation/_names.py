"""Checks that tables name their samples in one order."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

from kreinopt.errors import InputError
from kreinopt.support import warn


def plain_column_names(X: Any) -> list[str | int]:
    """As JSON can hold them, and empty if X has none."""
    return _names(getattr(X, "columns", ()))


def require_aligned(X: Any) -> None:
    """Refuse a table whose rows and columns name the same samples in different orders."""
    if columns := plain_column_names(X):
        _require_same_order(columns, _names(getattr(X, "index", ())), "its rows")


def require_known_columns(X: Any, known: Sequence[Any] | None) -> None:
    """Names that are text must be those of training. Numbers must not be those in another order."""
    names, known = plain_column_names(X), _names(known or ())
    _require_same_order(names, known, "those in fit")
    for found, name in zip(names, known, strict=False):
        if found != name and isinstance(found, str) and isinstance(name, str):
            raise InputError(f"Column {found!r} stands where {name!r} stood in training.")


def warn_of_label_order(X: Any, y: Any) -> None:
    """Labels go by position, as in scikit-learn, even where pandas would align them."""
    if hasattr(X, "columns") and hasattr(y, "iloc") and _is_shuffled(_names(X.index), _names(y.index)):
        warn(
            "y names the same samples as the rows of X, but in another order, and labels go by position. "
            "To match them by name, pass y.loc[X.index]."
        )


def _require_same_order(columns: list[str | int], wanted: list[str | int], of: str) -> None:
    if _is_shuffled(columns, wanted):
        i = next(i for i, name in enumerate(wanted) if columns[i] != name)
        raise InputError(
            f"The columns of X must be in the same order as {of}, but column {i} is {columns[i]!r} "
            f"where {wanted[i]!r} belongs."
        )


def _is_shuffled(names: list[str | int], others: list[str | int]) -> bool:
    return names != others and len(names) == len(others) and set(names) == set(others)


def _names(axis: Any) -> list[str | int]:
    if type(axis).__name__ == "RangeIndex":  # what pandas gives a table that has no names
        return []
    return [int(name) if isinstance(name, Integral) else str(name) for name in axis]
