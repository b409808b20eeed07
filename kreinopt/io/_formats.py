"""The readers of samples other than matrices. A format joins with its reader and an entry in `FORMATS`."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from kreinopt.io._records import Dataset
from kreinopt.io.graphs import kind_of_file, load_collection


class Format(NamedTuple):
    """`read(paths, labels, options, training=...)` gives their samples, with those labels if there are any."""

    takes: Callable[[Path], object]
    read: Callable[..., Dataset]


FORMATS = [Format(lambda path: path.is_dir() or kind_of_file(path), load_collection)]


def format_for(path: Path) -> Format | None:
    """None for a file that can only be a matrix."""
    return next((entry for entry in FORMATS if entry.takes(path)), None)
