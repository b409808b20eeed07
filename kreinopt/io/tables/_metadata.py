"""QIIME 2's metadata: a header that begins with a set word, then directives, comments and samples."""

import re
from pathlib import Path

from kreinopt.errors import InputError
from kreinopt.io._files import first_lines
from kreinopt.io._names import listing
from kreinopt.io._records import Names
from kreinopt.io.tables._rows import JOINT, Row, read_table
from kreinopt.support import warn

_HEADER = re.compile(
    r'"?((?i:#(?:sample|otu)[ _-]?id)|(?i:(?:sample|feature)[ -]?id)|(?i:id)|sample_name)"? *([\t,;])'
)
# What stands for no value in a column whose #q2:missing is INSDC:missing.
_INSDC = {"not applicable", "missing", "not collected", "not provided", "restricted access"}


def _signature(lines: list[str]) -> re.Match[str] | None:
    """Any table may begin with "id", so that counts only beside a comment or a directive."""
    for place, line in enumerate(lines):
        if found := _HEADER.match(line):
            is_plain = found[1].lower() in ("id", "sample_name") or (found[1][0] != "#" and found[2] != "\t")
            has_directive = any(other.lstrip('"').startswith("#q2:") for other in lines[place + 1 :])
            return found if has_directive or not is_plain else None
        if not line.lstrip('"').startswith("#"):
            break
    return None


def read_metadata(path: Path, names: Names | None, limit: int) -> tuple[list[str], list[Row]] | None:
    """The header and the samples' rows, or None for another kind of file.

    A study's metadata covers samples that later steps have filtered out, so it may have more than `names`.
    """
    if not (found := _signature(first_lines(path))):
        return None
    rows, known = read_table(path, found[2], limit).rows, set(names or ())
    start = next(place for place, row in enumerate(rows) if row.cell(0) == found[1])
    header, below = rows[start].cells, rows[start + 1 :]
    schemes = next((row.cells for row in below if row.cell(0) == "#q2:missing"), [])
    rows = [row for row in below if not row.cell(0).startswith("#") or row.cell(0) in known]
    if not rows:
        raise InputError("it has a header and no rows")
    if known and known < {row.cell(0) for row in rows}:
        others = listing((row.cell(0) for row in rows if row.cell(0) not in known), 3)
        warn(f"{path}: left out {others}, which are not among the samples")
        rows = [row for row in rows if row.cell(0) in known]
    insdc = {place for place, scheme in enumerate(schemes) if scheme == "INSDC:missing"}

    def blanked(row: Row) -> Row:
        cells = ("" if place in insdc and cell in _INSDC else cell for place, cell in enumerate(row.cells))
        return row._replace(text=JOINT.join(cells))

    return header, list(map(blanked, rows))
