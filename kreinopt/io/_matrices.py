"""A matrix from any source: complete, finite, and with its columns in the order of its samples."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from kreinopt.errors import InputError
from kreinopt.io._files import format_of, reading
from kreinopt.io._names import (
    are_counters,
    as_labels,
    as_names,
    check_distinct,
    find_order,
    is_label_word,
    is_name_word,
    match_names,
    only_numbered,
)
from kreinopt.io._records import MAX_BYTES, Matrix, ReadOptions, Wanted
from kreinopt.io._squares import from_condensed, from_triangle, symmetric_if_meant
from kreinopt.io.arrays import ARRAY_FORMATS, dense, read_array_matrix, views_last
from kreinopt.io.tables import read_text_matrix


def _from_frame(frame: Any, options: ReadOptions, wanted: Wanted) -> Matrix:
    import pandas as pd

    frame = frame.set_axis(as_names(frame.columns), axis=1)
    check_distinct(list(frame.columns), "the columns")
    if frame.shape[1] and is_name_word(frame.columns[0]) and isinstance(frame.index, pd.RangeIndex):
        frame = frame.set_index(frame.columns[0])
    rows, labels = as_names(frame.index), None
    samples = {*rows, *(wanted.column_names or ())}
    titles = [title for title in frame.columns if is_label_word(title) and title not in samples]
    if options.labels_key in frame.columns or (titles and frame.shape[1] != (wanted.n_columns or len(frame))):
        title = options.labels_key if options.labels_key in frame.columns else titles[0]
        labels = as_labels(frame[title].to_numpy(dtype=object, na_value=None))
        frame = frame.drop(columns=title)
    values = frame.apply(pd.to_numeric, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if (words := np.isnan(values) & frame.notna().to_numpy()).any():
        row, column = np.argwhere(words)[0]
        place = f"row {rows[row]!r}, column {frame.columns[column]!r}"
        raise InputError(f"{place} holds {frame.iloc[row, column]!r}, which is not a number")
    return Matrix(dense(values, options.max_bytes), rows, tuple(frame.columns), labels)


def _raw(source: Any, options: ReadOptions, wanted: Wanted) -> Matrix:
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        reader = read_array_matrix if format_of(path) in ARRAY_FORMATS else read_text_matrix
        return reader(path, options, wanted)
    if hasattr(source, "columns") and hasattr(source, "index"):
        return _from_frame(source, options, wanted)
    if not hasattr(source, "shape"):
        raise InputError(f"expected a path, a DataFrame, a sparse matrix or an array, not {type(source)}")
    return Matrix(views_last(dense(source, options.max_bytes), wanted))


def _check_finite(matrix: Matrix) -> None:
    if not np.isfinite(matrix.values).all():
        place = np.argwhere(~np.isfinite(matrix.values))[0]
        where = ", ".join(
            f"{axis} {at + 1}" for axis, at in zip(("row", "column", "view"), place, strict=False)
        )
        raise InputError(f"{where} (counted from 1) holds {matrix.values[*place]}, not a finite number")


def _columns_like_rows(matrix: Matrix) -> Matrix:
    rows, columns = matrix.row_names, matrix.column_names
    if rows and columns and find_order(columns, rows) is None:
        if only_numbered(columns, rows):
            columns = None
        elif only_numbered(rows, columns):
            rows = None
    order = match_names(columns, rows, "the columns", "the rows")
    return Matrix(matrix.values[:, order], rows or columns, rows or columns, matrix.labels)


def _as_training(matrix: Matrix, options: ReadOptions, source: object) -> Matrix:
    values = matrix.values
    if values.ndim == 1 or (values.ndim == 2 and 1 in values.shape and values.size > 1):
        if matrix.column_names and len(matrix.column_names) > 1:
            return matrix
        values = from_condensed(values.ravel(), options)
        rows = matrix.row_names if len(matrix.row_names or ()) == len(values) else None
        matrix = Matrix(values, rows, None, matrix.labels)
    if values.shape[0] != values.shape[1]:
        rows, columns = matrix.row_names or (), matrix.column_names or ()
        if 2 * len({*rows} & {*columns}) > max(values.shape[:2]) and not (
            are_counters(rows) and are_counters(columns)
        ):
            match_names(columns, rows, "the columns", "the rows")  # meant to be square: say what is missing
        return matrix
    matrix = _columns_like_rows(matrix)
    values = matrix.values
    if values.ndim == 2 and np.isnan(values).any():
        full = from_triangle(values, options, named=True)
        matrix = matrix if full is None else replace(matrix, values=full)
    _check_finite(matrix)
    if values.ndim == 2:
        return replace(matrix, values=symmetric_if_meant(matrix.values, source))
    views = [symmetric_if_meant(view, source) for view in np.moveaxis(values, -1, 0)]
    return replace(matrix, values=np.stack(views, axis=-1))


def _as_test(matrix: Matrix, wanted: Wanted) -> Matrix:
    values = matrix.values
    if values.ndim == 1 or (values.shape == (wanted.n_columns, 1) and wanted.n_columns != 1):
        matrix = Matrix(
            values.reshape(1, -1), None, matrix.column_names if values.ndim == 1 else matrix.row_names
        )
    _check_finite(matrix)
    order = match_names(matrix.column_names, wanted.column_names, "the columns", "the training samples")
    n_rows, n_columns = matrix.values.shape[:2]
    if n_columns != wanted.n_columns:
        raise InputError(
            f"it has {n_rows} rows and {n_columns} columns, but a test matrix has a column for each of the "
            f"{wanted.n_columns} training samples" + ("; transpose it" if n_rows == wanted.n_columns else "")
        )
    names = wanted.column_names or matrix.column_names
    return replace(matrix, values=matrix.values[:, order], column_names=names)


def load_matrix(source: Any, options: ReadOptions, wanted: Wanted) -> Matrix:
    name = source if isinstance(source, str | os.PathLike) else "the matrix"
    with reading(name):
        matrix = _raw(source, options, wanted)
        check_distinct(matrix.row_names or (), "the rows")
        check_distinct(matrix.column_names or (), "the columns")
        if wanted.n_columns is not None:
            return _as_test(matrix, wanted)
        matrix = _as_training(matrix, options, name)
        _check_finite(matrix)
        return matrix


def wanted_columns(columns: int | Sequence[str] | None) -> Wanted:
    if columns is None:
        return Wanted()
    if isinstance(columns, int | np.integer):
        return Wanted(int(columns))
    return Wanted(len(columns), as_names(columns))


def read_matrix(
    source: Any,
    *,
    columns: int | Sequence[str] | None = None,
    key: str | None = None,
    labels_key: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    row_names: bool | None = None,
    diagonal: float | Literal["included"] | None = None,
    max_bytes: int = MAX_BYTES,
) -> Matrix:
    """Read a matrix, with the names and labels beside it, from a file, a DataFrame or a sparse matrix.

    A condensed vector or a triangle becomes a square matrix, whose columns are put in the order of its rows.
    Asymmetry that rounding explains is averaged away, and any other is kept.

    Parameters
    ----------
    source
        A path (delimited text, LIBSVM's precomputed format, .npy, .npz, .mat) or the data itself.
    columns
        For a test matrix: the names of the training samples, to which its columns are matched, or their
        number.
    key, labels_key
        The variable of the matrix and the variable or column of the labels, where a file has several.
    delimiter, decimal, header, row_names
        How a text file is laid out, where that cannot be told from it.
    diagonal
        The value of a diagonal that the file leaves out (0 by default), or "included".
    max_bytes
        The limit on the unpacked file and on the dense matrix. Text may take half of it.
    """
    options = ReadOptions(
        key=key,
        labels_key=labels_key,
        delimiter=delimiter,
        decimal=decimal,
        header=header,
        row_names=row_names,
        diagonal=diagonal,
        max_bytes=max_bytes,
    )
    return load_matrix(source, options, wanted_columns(columns))
