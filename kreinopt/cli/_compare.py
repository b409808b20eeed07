"""`kreinopt compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kreinopt.cli._output import number, print_json, print_table, working
from kreinopt.cli._studies import AsJson, Quiet, ReportOnly, Retry, Scheduler, Workers, records, resumable
from kreinopt.errors import InputError

if TYPE_CHECKING:
    from kreinopt.studies import StudyResults


def compare(
    study: Annotated[
        Path | None,
        typer.Argument(metavar="[STUDY]", help="A TOML file. Without one, the built-in suite runs."),
    ] = None,
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="FOLDER", help="Where store.sqlite and report.html go.")
    ] = Path("kreinopt-compare"),
    workers: Workers = 1,
    scheduler: Scheduler = None,
    retry: Retry = False,
    report_only: ReportOnly = False,
    export: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Also write the runs as .csv, .tsv, .md or .tex."),
    ] = None,
    figures: Annotated[
        str | None, typer.Option(metavar="pdf|svg", help="Also save the figures, and each panel alone.")
    ] = None,
    convergence: Annotated[
        bool, typer.Option("--convergence", help="Also follow each solver through growing iteration limits.")
    ] = False,
    as_json: AsJson = False,
    quiet: Quiet = False,
) -> None:
    """Compare solvers: their time, their certificates, and what their error does to the classifier.

    Every finished run is kept, so the same command resumes a study that was stopped.

    \b
    Examples:
      kreinopt compare
      kreinopt compare study.toml --workers 4 --export runs.csv --figures pdf
      kreinopt compare study.toml --scheduler tcp://127.0.0.1:8786
    """
    report, changes = out / "report.html", {"convergence": True} if convergence else {}
    with resumable(
        out, report_only and bool(study or scheduler is not None or retry or convergence)
    ) as store:
        from kreinopt.studies import SolverStudy, StudyResults

        _check_outputs(out, export or [], figures)
        if report_only:
            results = StudyResults.read(store)
        else:
            with working(quiet) as progress:
                plan = (
                    SolverStudy.built_in(**changes)
                    if study is None
                    else SolverStudy.from_toml(study, **changes)
                )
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
        if figures:
            results.save_figures(out / "panels", format=figures, panels=True)
    _show(results, store, report, saved, as_json)


def _check_outputs(out: Path, exports: list[Path], figures: str | None) -> None:
    from kreinopt.studies import FIGURE_FORMATS, require_table_format

    if figures not in (None, *FIGURE_FORMATS):
        raise InputError(f"--figures takes {' or '.join(FIGURE_FORMATS)}, not {figures!r}.")
    for path in exports:
        require_table_format(path)
        if not path.parent.is_dir() and path.parent.resolve() != out.resolve():
            raise InputError(f"cannot write {path}: there is no folder {path.parent}")


def _show(results: "StudyResults", store: Path, report: Path, saved: list[Path], as_json: bool) -> None:
    summary = records(results.to_frame("summary"))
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
