"""The readers of samples other than matrices. A format joins with its reader and an entry in `FORMATS`."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from kreinopt.io._records import Dataset
from kreinopt.io.graphs import kind_of_file, load_collection
from kreinopt.io.objects import OBJECT_KINDS, kind_of_objects, load_objects


class Format(NamedTuple):
    """`read(paths, labels, options, training=...)` gives their samples, with those labels if there are any."""

    takes: Callable[[Path], object]
    read: Callable[..., Dataset]


_OBJECTS = Format(kind_of_objects, load_objects)
FORMATS = [_OBJECTS, Format(lambda path: path.is_dir() or kind_of_file(path), load_collection)]


def format_for(path: Path, kind: str | None = None) -> Format | None:
    """None for a file that can only be a matrix. `kind` is what the user says that the samples are."""
    if kind in OBJECT_KINDS:
        return _OBJECTS
    return next((entry for entry in FORMATS if entry.takes(path)), None)
