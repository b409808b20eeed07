"""Matrices in delimited text."""

import re
from pathlib import Path

import numpy as np

from kreinopt.errors import InputError
from kreinopt.io._files import check_shape
from kreinopt.io._names import as_labels, listing
from kreinopt.io._records import Matrix, Names, ReadOptions, Wanted
from kreinopt.io._squares import from_triangle
from kreinopt.io.tables._layout import Layout, find_layout, steps_by
from kreinopt.io.tables._libsvm import read_libsvm
from kreinopt.io.tables._numbers import decimal_mark, to_numbers
from kreinopt.io.tables._rows import JOINT, Row, Table, read_table, unescaped
from kreinopt.support import warn


def _numeric_part(row: Row, layout: Layout) -> str:
    if layout.aside <= {0}:
        return row.text.partition(JOINT)[2] if layout.aside else row.text
    cells = row.text.split(JOINT)
    for place in sorted(layout.aside, reverse=True):
        del cells[place : place + 1]
    return JOINT.join(cells)


def _column(layout: Layout, place: int | None, what: str) -> Names | None:
    if place is None:
        return None
    cells = tuple(unescaped(row.cell(place)) for row in layout.body)
    if "" in cells:
        raise InputError(f"row {layout.body[cells.index('')].line} has no {what}")
    return cells


def _bad_cell(table: Table, layout: Layout, row: Row, place: int, decimal: str) -> InputError:
    where = f"row {row.line}, column {table.margin + place + 1}"
    names = [] if layout.name_column is None else [row.cell(layout.name_column)]
    names += [layout.header[place]] if layout.header else []
    where += f" ({', '.join(map(repr, names))})" if names else ""
    cell = row.cell(place)
    if not cell:
        return InputError(f"{where} is empty")
    mark = f" with the decimal mark {decimal!r}" if re.fullmatch(r"-?\d*[.,][\d.,]+", cell) else ""
    return InputError(f"{where} holds {cell[:40]!r}, which is not a finite number{mark}")


def _bad_place(values: np.ndarray) -> np.ndarray:
    """The first entry at fault. In a triangle, that is not the first of the empty half."""
    bad = ~np.isfinite(values)
    if values.shape[0] == values.shape[1] > 2:
        below = np.tri(len(values), k=-1, dtype=bool)
        for half in (below, below.T):
            if np.isnan(values[half]).all() and (bad & ~half).any():
                return np.argwhere(bad & ~half)[0]
    return np.argwhere(bad)[0]


def read_text_matrix(path: Path, options: ReadOptions, wanted: Wanted) -> Matrix:
    table = read_table(path, options.delimiter, options.max_bytes // 2)
    if re.match(r"\S+\s+\d+:\S+(\s+\d+:|$)", table.rows[-1].text[:200].replace(JOINT, " ")):
        return read_libsvm(table.rows, options, wanted)
    layout = find_layout(table, options, wanted)
    body = layout.body
    places = [p for p in range(layout.width) if p not in layout.aside]
    if not places:
        raise InputError("it holds no numbers")
    if long := next((row for row in body if row.width > layout.width), None):
        others = "the header has" if layout.header else "the others have"
        raise InputError(f"row {long.line} has {long.width} cells, but {others} {layout.width}")
    check_shape((len(body), len(places)), options.max_bytes)
    decimal = options.decimal or decimal_mark(
        ((row.line, _numeric_part(row, layout)) for row in body), table.delimiter
    )
    if len(places) == 1:
        values = to_numbers(JOINT.join(_numeric_part(row, layout) for row in body), decimal)[:, None]
    else:
        values = np.full((len(body), len(places)), np.nan)
        narrows = steps_by(body, -1)
        for target, row in zip(values, body, strict=True):
            numbers = to_numbers(_numeric_part(row, layout), decimal)
            # An upper triangle that is not padded ends at the right edge.
            start = len(places) - len(numbers) if narrows and wanted.n_columns is None else 0
            target[start : start + len(numbers)] = numbers

    row_names = _column(layout, layout.name_column, "name")
    column_names = tuple(unescaped(layout.header[place]) for place in places) if layout.header else None
    labelled = (
        wanted.labels
        and layout.label_column is not None
        and any(row.cell(layout.label_column) for row in body)
    )
    labels = _column(layout, layout.label_column, "label") if labelled else None
    if not np.isfinite(values).all():
        full = None
        if wanted.n_columns is None and len(body) - len(places) in (0, 1):
            square = np.full((len(body), len(body)), np.nan)
            # A triangle without its diagonal is one column short: on the right if lower, else on the left.
            shift = (len(body) - len(places)) * bool(np.isfinite(values[0]).any())
            square[:, shift : shift + len(places)] = values
            full = from_triangle(square, options, named=bool(row_names or column_names))
        if full is None:
            row_number, column = _bad_place(values)
            raise _bad_cell(table, layout, body[row_number], places[column], decimal)
        values = full
    if layout.remarks:
        titles = listing(layout.header[place] if layout.header else place + 1 for place in layout.remarks)
        warn(f"{path}: left out columns of text: {titles}")
    return Matrix(values, row_names, column_names, None if labels is None else as_labels(labels))
