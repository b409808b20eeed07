"""`kreinopt compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kreinopt.cli._output import note, number, print_json, print_table, working
from kreinopt.errors import InputError

if TYPE_CHECKING:
    from kreinopt.studies import StudyResults

_INTERRUPTED = 130


def compare(
    study: Annotated[
        Path | None,
        typer.Argument(metavar="[STUDY]", help="A TOML file. Without one, the built-in suite runs."),
    ] = None,
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="FOLDER", help="Where store.sqlite and report.html go.")
    ] = Path("kreinopt-compare"),
    workers: Annotated[int, typer.Option(min=1, help="Runs at a time, each on cores of its own.")] = 1,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
    ] = None,
    retry: Annotated[
        bool, typer.Option("--retry", help="Redo runs that timed out, crashed, raised or lacked memory.")
    ] = False,
    report_only: Annotated[
        bool, typer.Option("--report-only", help="Run nothing, and report on the store's latest study.")
    ] = False,
    export: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Also write the runs as .csv, .tsv, .md or .tex."),
    ] = None,
    figures: Annotated[str | None, typer.Option(metavar="pdf|svg", help="Also save the figures.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON alone.")] = False,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Show no progress.")] = False,
) -> None:
    """Compare solvers: their time, their certificates, and what their error does to the classifier.

    Every finished run is kept, so the same command resumes a study that was stopped.

    \b
    Examples:
      kreinopt compare
      kreinopt compare study.toml --workers 4 --export runs.csv --figures pdf
      kreinopt compare study.toml --scheduler tcp://127.0.0.1:8786
    """
    store, report = out / "store.sqlite", out / "report.html"
    if report_only and (study or scheduler is not None or retry):
        raise InputError("--report-only runs nothing, so it takes no STUDY, --scheduler or --retry.")
    try:
        from kreinopt.studies import SolverStudy, StudyResults

        _check_outputs(out, export or [], figures)
        if report_only:
            results = StudyResults.read(store)
        else:
            with working(quiet) as progress:
                plan = SolverStudy.built_in() if study is None else SolverStudy.from_toml(study)
                results = plan.run(
                    store,
                    workers=workers,
                    scheduler=scheduler,
                    retry=retry,
                    progress=lambda done, total: progress("Comparing", done, total),
                )
        results.save_report(report)
        for path in export or ():
            results.export(path)
        saved = [*(export or ()), *(results.save_figures(out, format=figures) if figures else ())]
    except KeyboardInterrupt:
        note(f"Stopped. The finished runs are kept in {store}. Run the same command again to resume.")
        raise typer.Exit(_INTERRUPTED) from None
    _show(results, store, report, saved, as_json)


def _check_outputs(out: Path, exports: list[Path], figures: str | None) -> None:
    from kreinopt.studies import FIGURE_FORMATS, require_table_format

    if figures not in (None, *FIGURE_FORMATS):
        raise InputError(f"--figures takes {' or '.join(FIGURE_FORMATS)}, not {figures!r}.")
    if out.exists() and not out.is_dir():
        raise InputError(f"--out takes a folder, and {out} is a file.")
    for path in exports:
        require_table_format(path)
        if not path.parent.is_dir() and path.parent.resolve() != out.resolve():
            raise InputError(f"cannot write {path}: there is no folder {path.parent}")


def _show(results: "StudyResults", store: Path, report: Path, saved: list[Path], as_json: bool) -> None:
    table = results.to_frame("summary")
    summary = table.astype(object).where(table.notna(), None).to_dict("records")
    statuses = results.to_frame().status.value_counts().to_dict()
    if as_json:
        places = {"store": str(store), "report": str(report), "files": list(map(str, saved))}
        print_json(
            {"name": results.name, "planned": results.planned, "statuses": statuses, "summary": summary}
            | places
        )
        return
    print_table(
        ["formulation", "n", "tol", "best", "seconds", "certified", "next", "seconds"],
        (
            [
                row["formulation"],
                str(row["n"]),
                f"{row['tol']:g}",
                row["solver"] or "-",
                number(row["seconds"]),
                f"{row['solved']}/{row['cases']}",
                row["next_solver"] or "-",
                number(row["next_seconds"]),
            ]
            for row in summary
        ),
    )
    counts = "".join(f", {count} {status}" for status, count in statuses.items())
    print(f"\n{len(results)} of {results.planned} runs done{counts}.\nStore:  {store}\nReport: {report}")
    for path in saved:
        print(f"Saved:  {path}")
