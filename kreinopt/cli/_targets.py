"""The files that commands write."""

import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from kreinopt.errors import InputError

PICTURES = (".png", ".pdf", ".svg")


def require_target(path: Path | None, suffixes: Sequence[str], inputs: Iterable[Path | None]) -> None:
    """Refuse a file that cannot or must not be written before the work, not after it."""
    if path is None:
        return
    folder = path.resolve().parent
    faults = {
        f"its name must end in {', '.join(suffixes)}": suffixes and path.suffix.lower() not in suffixes,
        "it is a folder": path.is_dir(),
        f"there is no folder {path.parent}": not folder.is_dir(),
        "its folder is read-only": not os.access(folder, os.W_OK),
        "it is one of the inputs": path.exists()
        and any(given and given.exists() and given.samefile(path) for given in inputs),
    }
    for cause, holds in faults.items():
        if holds:
            raise InputError(f"cannot write {path}: {cause}")


def write_plot(
    path: Path, panels: Mapping[str, Callable[[Any], object]], side: float, columns: int = 0
) -> None:
    """One picture, with a titled panel of about `side` inches for each function that draws on axes."""
    from matplotlib.figure import Figure

    from kreinopt.support import atomic_write

    columns = columns or min(len(panels), max(3, math.isqrt(len(panels))))
    rows = math.ceil(len(panels) / columns)
    figure = Figure(figsize=(1.25 * side * columns, side * rows), layout="constrained")
    for place, (title, draw) in enumerate(panels.items(), 1):
        ax = figure.add_subplot(rows, columns, place)
        draw(ax)
        ax.set_title(f"{title}\n{ax.get_title()}", parse_math=False)
    with atomic_write(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower())
