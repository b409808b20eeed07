"""Which rows and columns of a text table are titles, names, labels and numbers."""

from collections.abc import Sequence
from typing import NamedTuple

from kreinopt.errors import InputError
from kreinopt.io._names import INTEGER, are_counters, find_order, is_label_word, is_name_word, listing
from kreinopt.io._numbers import is_number, is_word
from kreinopt.io._records import ReadOptions, Wanted
from kreinopt.io._rows import Row, Table


class Layout(NamedTuple):
    body: list[Row]
    header: list[str] | None  # a title for every column, the names' and the labels' too
    name_column: int | None
    label_column: int | None
    width: int


def _mostly_words(cells: Sequence[str]) -> bool:
    return 2 * sum(map(is_word, cells)) > sum(map(bool, cells))


def _could_be_names(cells: Sequence[str]) -> bool:
    return all(INTEGER.fullmatch(cell) or not is_number(cell) for cell in cells)


def _are_ids(cells: Sequence[str]) -> bool:
    return _could_be_names(cells) and all(cells) and 2 * len(set(cells)) > len(cells) + 1


def _are_classes(cells: Sequence[str]) -> bool:
    return _could_be_names(cells) and 2 * len(set(cells)) <= len(cells) + 1


def _widens(rows: list[Row]) -> bool:
    """Whether every row is one cell longer than the one before, as in a lower triangle."""
    return len(rows) > 1 and all(row.width == rows[0].width + step for step, row in enumerate(rows))


def _without_titles(table: Table) -> list[Row]:
    rows = table.rows
    width = max(row.width for row in rows[len(rows) // 2 :])
    for start, row in enumerate(rows[:-1]):
        cells, below = row.cells, rows[start + 1]
        filled = list(filter(None, cells))
        if row.text.startswith("#") and (row.width < width - 1 or below.text.startswith("#")):
            continue
        if (
            _widens(rows[start:])
            and len(rows) - start in (width, width - 1)
            and is_number(below.cell(1) or "0")
        ):
            break
        if filled == [str(len(rows) - start - 1)] and is_word(below.cell(0)) and width > 1:
            continue  # PHYLIP begins with the number of samples
        if not any(map(is_word, filled)) or (len(filled) > 1 and not _could_be_names(filled[-1:])):
            break
        short = len(filled) == 1 < width or 2 * len(filled) < width - 1
        above_header = _mostly_words(below.cells[1:] if below.width > 1 < width - 1 else below.cells)
        above_header = (above_header and below.width >= width - 1) or (
            not below.cell(0) and row.width < width
        )
        prose = table.delimiter == " " and _mostly_words(filled) and not -1 <= row.width - width <= 1
        if not (short or prose or (above_header and _mostly_words(filled))):
            break
    else:
        start = len(rows) - 1
    return rows[start:]


def _is_header(rows: list[Row], wanted: Wanted) -> bool:
    first, body = rows[0].cells, rows[1:]
    if not body or (_widens(rows) and len(first) <= 2 < len(rows)):
        return False
    width = max(row.width for row in body)
    labelled = len(first) > 2 and _mostly_words([row.cell(row.width - 1) for row in body])
    if _mostly_words(first[1 : -1 if labelled else None] or first[:1] * (width <= 2)):
        return True
    if not _are_ids(first[1:]) and not (len(first) <= 3 and _could_be_names(first) and not first[0]):
        return False
    # Names that are whole numbers look like data, so something else has to speak for them.
    column = [row.cell(0) for row in body]
    if not first[0] or is_name_word(first[0]) or is_label_word(first[-1]) or len(first) == width - 1:
        return True
    if is_word(first[0]) and not _mostly_words(column):
        return _could_be_names(column)
    if wanted.n_columns is None:
        return len(body) == len(first) - is_word(first[0]) or (len(body) > 1 and are_counters(first))
    names = first[-wanted.n_columns :]
    return are_counters(names) or find_order(names, wanted.column_names or ()) is not None


def _header_of(row: Row, body: list[Row], n_columns: int) -> list[str]:
    header = row.cells
    if header[0].startswith("#") and not any(row.cell(0).startswith("#") for row in body):
        header[0] = header[0].lstrip("# ")  # numpy.savetxt writes its header as a comment
    width = max(row.width for row in body)
    column = [row.cell(0) for row in body]
    widths = sorted(row.width for row in body)
    short = len(header) == widths[len(widths) // 2] - 1 or len(header) == width - 1 == n_columns
    if header[0] and (short or (len(header) == n_columns and set(header) == set(column))):
        return ["", *header]  # R's write.table leaves out the corner
    return (
        header[1:]
        if not header[0] and len(header) == width + 1 == n_columns + 1 > 2 and not (_could_be_names(column))
        else header
    )


def _titled_label_column(header: list[str], names: set[str], key: str | None) -> int | None:
    if key is not None and key in header:
        return header.index(key)
    found = [place for place, title in enumerate(header) if is_label_word(title) and title not in names]
    if len(found) > 1 and len(found) < len(header) - 1:
        titles = listing(header[place] for place in found)
        raise InputError(f"several columns may hold the labels: {titles}; keep one of them")
    return found[0] if len(found) == 1 else None


def find_layout(table: Table, options: ReadOptions, wanted: Wanted) -> Layout:
    rows = _without_titles(table)
    has_header = _is_header(rows, wanted) if options.header is None else options.header
    body = rows[has_header:]
    if not body:
        raise InputError("it has a header and no rows")
    n_columns = wanted.n_columns or len(body)
    header = _header_of(rows[0], body, n_columns) if has_header else None
    widths = sorted(row.width for row in body)
    usual = widths[len(widths) // 2]
    width = len(header) if header else usual if 2 * widths.count(usual) > len(widths) + 1 else widths[-1]
    first = [row.cell(0) for row in body]

    label_column = None
    if header and width != n_columns + _mostly_words(first) - is_label_word(header[0]):
        names = {*first, *(wanted.column_names or ())}
        label_column = _titled_label_column(header, names, options.labels_key)
    spare = width - n_columns - (label_column is not None)
    name_column: int | None = int(label_column == 0)
    candidates = [row.cell(1) for row in body] if name_column else first
    if options.row_names is not None:
        named = options.row_names
    elif header and (not header[int(label_column == 0)] or is_name_word(header[0])):
        named = True
    elif _mostly_words(candidates) and len(body) > 1:
        named = not (spare == 1 and label_column is None and len(body) > 3 and _are_classes(candidates))
    else:
        distinct = _could_be_names(candidates) and len(set(candidates)) == len(body)
        named = is_word(candidates[0]) if len(body) == 1 and spare < 1 else spare in (1, 2) and distinct
        named = named and (width > 2 or is_word(candidates[0]))
    if not named:
        name_column = None

    if label_column is None and width > 2:
        # A column that no title announces holds labels if it has words, or if it alone spoils the square.
        for place in (width - 1, int(named)):
            cells = [row.cell(place) for row in body]
            one_too_many = spare - named == 1 and wanted.n_columns is None and len(body) > 3
            surplus = spare - named >= 1 or (wanted.n_columns is None and len(body) > 3 and spare > named)
            untitled = not header or not named or header[place] not in first
            if untitled and ((surplus and _mostly_words(cells)) or (one_too_many and _are_classes(cells))):
                label_column = place
                break
    return Layout(body, header, name_column, label_column, width)
