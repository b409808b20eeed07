"""A table as CSV, Markdown or LaTeX, in which users' names stay text."""

import json
import os
import re
from pathlib import Path
from typing import Any

import pandas as pd

from kreinopt.errors import InputError
from kreinopt.io import write_table
from kreinopt.support import atomic_write

TABLE_FORMATS = (".csv", ".tsv", ".md", ".tex")

_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    # In braces, so that the end of the row before does not take them for its options.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)
# An underscore inside a word has no meaning in Markdown.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")


def require_table_format(path: str | os.PathLike[str]) -> str:
    if (suffix := Path(path).suffix.lower()) not in TABLE_FORMATS:
        raise InputError(f"cannot write {path}: a table's name ends in {', '.join(TABLE_FORMATS)}")
    return suffix


def write_frame(path: str | os.PathLike[str], frame: pd.DataFrame) -> None:
    suffix, header = require_table_format(path), list(frame.columns)
    rows = [[_plain(cell) for cell in row] for row in frame.itertuples(index=False)]
    if suffix in (".csv", ".tsv"):
        write_table(path, header, rows)
        return
    cells = [
        [f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row] for row in [header, *rows]
    ]
    numeric = [pd.api.types.is_numeric_dtype(kind) for kind in frame.dtypes]
    lines = (_markdown if suffix == ".md" else _latex)(cells, numeric)
    with atomic_write(path) as file:
        file.write("".join(f"{line}\n" for line in lines).encode())


def _plain(cell: Any) -> Any:
    if isinstance(cell, dict):
        return json.dumps(cell)
    return "" if pd.isna(cell) else cell


def _markdown(cells: list[list[str]], numeric: list[bool]) -> list[str]:
    header, *rows = (" | ".join(_MARKDOWN.sub(r"\\\g<0>", cell) for cell in row) for row in cells)
    rule = " | ".join("---:" if is_number else "---" for is_number in numeric)
    return [f"| {line} |" for line in (header, rule, *rows)]


def _latex(cells: list[list[str]], numeric: list[bool]) -> list[str]:
    header, *rows = (" & ".join(cell.translate(_LATEX) for cell in row) + r" \\" for row in cells)
    alignment = "".join("r" if is_number else "l" for is_number in numeric)
    return [
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\hline",
        header,
        r"\hline",
        *rows,
        r"\hline",
        r"\end{tabular}",
    ]
