"""LIBSVM's precomputed format: a line a sample, `label 0:number 1:value 2:value ...`."""

import io
import re
from pathlib import Path

import numpy as np

from kreinopt.errors import InputError
from kreinopt.io._files import check_shape
from kreinopt.io._names import as_labels, as_names
from kreinopt.io._records import Matrix, ReadOptions, Wanted
from kreinopt.io.tables._rows import JOINT, Row, read_table


def _parse(row: Row) -> tuple[float, np.ndarray]:
    from sklearn.datasets import load_svmlight_file

    # A test sample may have "?" for its label and its number.
    line = re.sub(r"(^|(?<=\s0:))\?", "nan", row.text.replace(JOINT, " "))
    try:
        entries, labels = load_svmlight_file(io.BytesIO(line.encode()), zero_based=True)
    except (ValueError, OverflowError) as error:
        raise InputError(f"row {row.line} is not in LIBSVM's format ({error})") from None
    if entries.nnz != entries.shape[1]:
        raise InputError(
            f"row {row.line} lacks column {np.setdiff1d(np.arange(entries.nnz + 1), entries.indices)[0]}; "
            "LIBSVM's precomputed format has the sample's number as 0: and then every value, zeros too"
        )
    return labels[0], entries.data


def shows_libsvm(path: Path, lines: list[str]) -> bool:
    return bool(re.match(r"\s*\S+\s+\d+:\S+(\s+\d+:|\s*$)", lines[-1][:200]))


def read_libsvm(path: Path, options: ReadOptions, wanted: Wanted) -> Matrix:
    rows = [
        row for row in read_table(path, "\t", options.max_bytes // 2).rows if not row.text.startswith("#")
    ]
    if not rows:
        raise InputError("it holds only comments")
    check_shape((len(rows), max(row.text.count(":") for row in rows)), options.max_bytes)
    labels, lines = zip(*map(_parse, rows), strict=True)
    for row, line in zip(rows, lines, strict=True):
        if len(line) != len(lines[0]):
            raise InputError(f"row {row.line} has {len(line) - 1} values, the first row {len(lines[0]) - 1}")
    entries = np.array(lines)
    numbers, values = entries[:, 0], entries[:, 1:]
    columns = as_names(range(1, values.shape[1] + 1))
    training = wanted.n_columns is None and len(values) == len(columns)
    known = wanted.labels and not np.isnan(labels).all()
    return Matrix(
        values,
        as_names(numbers.tolist()) if training else None,
        columns,
        as_labels(np.array(labels)) if known else None,
    )
