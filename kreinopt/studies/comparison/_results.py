"""A study's rows, and the forms in which they can be taken away."""

import os
from pathlib import Path

import pandas as pd

from kreinopt.errors import InputError
from kreinopt.studies.comparison._analysis import (
    COLUMNS,
    SHIFT_SECONDS,
    cases_of,
    frame_of,
    recommendations,
    shifted_means,
)
from kreinopt.studies.comparison._figures import rendered_figures
from kreinopt.studies.reports import require_table_format, write_frame, write_page
from kreinopt.studies.runner import Results
from kreinopt.support import atomic_write

TABLES = ("runs", "summary", "means")
FIGURE_FORMATS = ("pdf", "svg")

# What fits on a page.
_PRINTED = [*COLUMNS[:8], "seconds", "gap", "accuracy"]


class StudyResults(Results):
    """What `SolverStudy.run` returns, and `StudyResults.read` finds in a store.

    Attributes
    ----------
    name : the study's.
    planned : its number of runs. `len(results)` is how many of them have a row.
    """

    def to_frame(self, table: str = "runs") -> pd.DataFrame:
        """One of three tables.

        "runs" has every row, "summary" the solver to use for each formulation, size and tolerance,
        and "means" each solver's shifted geometric mean time.
        """
        if table not in TABLES:
            raise InputError(f"Unknown table {table!r}. Choose from: {', '.join(TABLES)}.")
        frame = frame_of(self._rows)
        if table == "runs":
            return frame
        cases = cases_of(frame)
        return recommendations(cases) if table == "summary" else shifted_means(cases, ["formulation", "tol"])

    def export(self, path: str | os.PathLike[str], *, table: str = "runs") -> None:
        """Write a table as .csv, .tsv, .md or .tex. The last two show the main columns of "runs"."""
        is_printed, frame = require_table_format(path) in (".md", ".tex"), self.to_frame(table)
        write_frame(path, frame[_PRINTED] if is_printed and table == "runs" else frame)

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML file, which needs no network."""
        runs = self.to_frame()
        cases = cases_of(runs)
        tables = {"summary": recommendations(cases), "means": shifted_means(cases, ["formulation", "tol"])}
        pictures = {} if cases.empty else rendered_figures(runs, cases, "svg")
        facts = {"name": self.name, "planned": self.planned, "shift": SHIFT_SECONDS}
        write_page(path, "solvers.html", runs=runs, pictures=pictures, **tables, **facts)

    def save_figures(self, folder: str | os.PathLike[str], *, format: str = "pdf") -> list[Path]:
        """Write the report's figures as "pdf" or "svg", and return their paths."""
        if format not in FIGURE_FORMATS:
            raise InputError(f"Unknown figure format {format!r}. Choose from: {', '.join(FIGURE_FORMATS)}.")
        frame = self.to_frame()
        if (cases := cases_of(frame)).empty:
            raise InputError("There is nothing to draw yet: no problem has been tried by every solver.")
        Path(folder).mkdir(parents=True, exist_ok=True)
        paths = []
        for name, content in rendered_figures(frame, cases, format).items():
            paths.append(path := Path(folder, f"{name}.{format}"))
            with atomic_write(path) as file:
                file.write(content)
        return paths
