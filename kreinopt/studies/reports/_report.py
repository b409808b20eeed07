"""The comparison as one HTML page, with no script and nothing to fetch."""

from base64 import b64encode
from collections.abc import Iterable
from html import escape
from typing import Any

import pandas as pd

from kreinopt.studies.comparison import SHIFT_SECONDS, cases_of, recommendations, shifted_means
from kreinopt.studies.reports._figures import rendered_figures, tolerance_text

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c1c1c; background: #fff; max-width: 62rem;
  margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h2 { margin-top: 2.5rem } p, li { max-width: 50rem } img { max-width: 100%; height: auto }
nav a { margin-right: 1rem; white-space: nowrap; color: #005a8e } small { color: #595959 }
.table { overflow-x: auto }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums }
th, td { padding: .35rem 1.2rem .35rem 0; text-align: left; vertical-align: top;
  border-bottom: 1px solid #ddd }
th { border-bottom-color: #555 } .notice { background: #fff3d6; padding: .5rem .8rem }
"""


class _Html(str):
    """Markup. Any other text is escaped on its way into the page."""


def _tag(name: str, /, *parts: Any, **attributes: str) -> _Html:
    opening = "".join(f' {key.rstrip("_")}="{escape(value)}"' for key, value in attributes.items())
    content = "".join(part if isinstance(part, _Html) else escape(str(part)) for part in parts)
    return _Html(f"<{name}{opening}>" + ("" if name in ("img", "br", "meta") else f"{content}</{name}>"))


def _table(header: Iterable[str], rows: Iterable[Iterable[Any]]) -> _Html:
    head = _tag("thead", _tag("tr", *(_tag("th", title) for title in header)))
    body = _tag("tbody", *(_tag("tr", *(_tag("td", cell) for cell in row)) for row in rows))
    return _tag("div", _tag("table", head, body), class_="table")


def _two_lines(first: Any, second: str) -> _Html:
    return _tag("span", first, _tag("br"), _tag("small", second))


def seconds_text(seconds: float) -> str:
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:,.1f} s"


def report_page(name: str, frame: pd.DataFrame, planned: int) -> str:
    cases, sections = cases_of(frame), {}
    if not cases.empty:
        pictures = rendered_figures(frame, cases, "svg")

        def figure(key: str, caption: str) -> list[_Html]:
            source = "data:image/svg+xml;base64," + b64encode(pictures[key]).decode()
            return [_tag("p", caption), _tag("img", src=source, alt=key.replace("-", " "))]

        sections = {
            "Which solver to use": _summary(cases),
            "Performance profiles": figure(
                "performance-profiles",
                "The share of problems that a solver certified within a factor of the best time. "
                "Higher and further left is better. A solver that certified none has no line.",
            ),
            "Shifted geometric means": _means(cases),
            "Time against n": figure(
                "time-against-n",
                "Compiling and solving, as a shifted geometric mean over the problems of each size. A hollow "
                "marker includes a problem that was not certified, which counts as the deadline.",
            ),
            "Accuracy against tolerance": [
                *figure(
                    "accuracy-against-tolerance",
                    "What a solver's error does to the classifier, in every run that gave one, certified "
                    "or not. Against the problem's reference: the relative error of the objective "
                    "(drawn at 1e-12 if less), the share of equal test predictions, and the test accuracy.",
                ),
                _problems(frame),
            ],
        }
    if not frame.empty:
        sections |= {"Failures": _failures(frame), "Method": _method(frame)}
    anchors = {title: title.lower().replace(" ", "-") for title in sections}
    head = _tag(
        "head",
        _tag("meta", charset="utf-8"),
        _tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        _tag("meta", **{"http-equiv": "Content-Security-Policy", "content": _POLICY}),
        _tag("title", name),
        _tag("style", _Html(_STYLE)),
    )
    body = _tag(
        "body",
        _tag("h1", name),
        *_opening(frame, planned),
        _tag("nav", *(_Html(_tag("a", title, href=f"#{anchor}") + " ") for title, anchor in anchors.items())),
        *(_tag("section", _tag("h2", title), *parts, id=anchors[title]) for title, parts in sections.items()),
    )
    return f"<!DOCTYPE html>\n{_tag('html', head, body, lang='en')}\n"


def _opening(frame: pd.DataFrame, planned: int) -> list[_Html]:
    counts = ", ".join(
        f"{count:,} {status.replace('_', ' ')}" for status, count in frame.status.value_counts().items()
    )
    notices = []
    if len(frame) < planned:
        notices.append(
            f"The study is unfinished: {len(frame):,} of {planned:,} runs are done. "
            "Solvers are ranked only on the problems that all of them have tried."
        )
    if frame.processor.nunique() > 1:
        notices.append(
            "The runs were made on different processors, so their times cannot be fairly compared."
        )
    lead = (
        [_tag("p", f"{len(frame):,} runs on {frame.problem.nunique():,} problems: {counts}.")]
        if counts
        else []
    )
    return lead + [_tag("p", notice, class_="notice") for notice in notices]


def _summary(cases: pd.DataFrame) -> list[_Html]:
    def share(solved: int, total: int) -> str:
        return "" if solved == total else f", {solved} of {total} certified"

    def verdict(row: Any) -> Any:
        if not row.solved:
            return "none certified"
        first = _tag(
            "span", _tag("strong", row.solver), f" {seconds_text(row.seconds)}{share(row.solved, row.cases)}"
        )
        if pd.isna(row.next_solver):
            return _two_lines(first, "no other certified any")
        ratio = row.next_seconds / row.seconds
        return _two_lines(
            first, f"next: {row.next_solver}, {ratio:.1f} × the time{share(row.next_solved, row.cases)}"
        )

    tolerances = sorted(cases.tol.unique(), reverse=True)
    rows = []
    for (name, n), group in recommendations(cases).groupby(["formulation", "n"], sort=False):
        cells = {row.tol: verdict(row) for row in group.itertuples()}
        rows.append([name, f"{n:,}", *(cells.get(tol, "not run yet") for tol in tolerances)])
    text = (
        "The solver that certified the most problems, and of those the quickest to compile and solve. "
        "Times within about 1.2 × of each other are a tie."
    )
    return [
        _tag("p", text),
        _table(["Formulation", "n", *(f"Tolerance {tolerance_text(t)}" for t in tolerances)], rows),
    ]


def _means(cases: pd.DataFrame) -> list[_Html]:
    def cell(row: Any) -> Any:
        if row.declined == row.cases:
            return _tag("small", "declines")
        ratio = _tag("strong" if row.ratio == 1 else "span", f"{row.ratio:,.1f} ×") if row.solved else "–"
        return _two_lines(ratio, f"{seconds_text(row.seconds)}, {row.solved}/{row.cases}")

    means, solvers = shifted_means(cases, ["formulation", "tol"]), list(cases.solver.unique())
    rows = []
    for name, own in means.groupby("formulation", sort=False):
        for tol, group in own.groupby("tol", sort=False):
            cells = {row.solver: cell(row) for row in group.itertuples()}
            rows.append([name, tolerance_text(tol), *map(cells.get, solvers)])
    text = (
        f"Over all sizes, with a shift of {seconds_text(SHIFT_SECONDS)}, as a multiple of the best. "
        "Under it are the mean itself and the number of problems certified. "
        "One that was not counts as the deadline."
    )
    return [_tag("p", text), _table(["Formulation", "Tolerance", *solvers], rows)]


def _problems(frame: pd.DataFrame) -> _Html:
    def span(values: pd.Series, form: str) -> str:
        return " to ".join(dict.fromkeys(format(value, form) for value in (values.min(), values.max())))

    rows = [
        [
            *place,
            span(runs.accuracy, ".1%"),
            f"{runs.baseline.iloc[0]:.1%}",
            span(runs.support, ","),
            seconds_text(runs.decompose_seconds.median()),
            span(runs.peak_mb, ",.0f"),
        ]
        for place, runs in frame.dropna(subset="accuracy").groupby(["formulation", "data", "n"], sort=False)
    ]
    rows.sort(key=lambda row: row[0])
    header = [
        "Formulation",
        "Data",
        "n",
        "Test accuracy",
        "Majority baseline",
        "Support",
        "Decomposition",
        "Peak MB",
    ]
    return _tag(
        "details", _tag("summary", "The classifiers, and the time to decompose"), _table(header, rows)
    )


def _failures(frame: pd.DataFrame) -> list[_Html]:
    failed = frame[frame.status != "optimal"]
    rows = [
        [
            solver,
            name,
            status.replace("_", " "),
            f"{len(runs):,}",
            ", ".join(map(str, sorted(runs.n.unique()))),
            ", ".join(map(tolerance_text, sorted(runs.tol.unique(), reverse=True))),
            runs.reason.iloc[0],
        ]
        for (solver, name, status), runs in failed.groupby(["solver", "formulation", "status"])
    ]
    header = ["Solver", "Formulation", "Status", "Runs", "n", "Tolerance", "The first reason"]
    caveats = [
        _tag(
            "p",
            f"{name} warns in {len(runs):,} runs on {data}. The first time: {runs.caveat.iloc[0]}",
            class_="notice",
        )
        for (name, data), runs in frame.dropna(subset="caveat").groupby(["formulation", "data"])
    ]
    return [_table(header, rows) if rows else _tag("p", "None: every run was certified."), *caveats]


def _method(frame: pd.DataFrame) -> list[_Html]:
    first = frame.iloc[0]
    points = [
        f"Each run has a process to itself, and a core for each of its threads ({first.threads}). It first "
        "rehearses on a dozen samples, so that imports and just-in-time compilation are not timed. "
        "Nothing is started warm.",
        "A time is compiling plus solving, the certificate included, and the median of the repeats "
        f"({frame['repeat'].max() + 1}). The decomposition is the same for every solver and is timed apart. "
        f"A run is killed when the three together pass {first.deadline:g} s.",
        "A run succeeds if its residuals and gap, recomputed from the data, are within the tolerance, "
        "whatever the solver says. It is asked for more accuracy until they are, and all of that is timed. "
        "A problem counts as certified if every repeat was.",
        "A problem's reference is its lowest objective among the runs certified at the tightest tolerance. "
        "An alternation certifies a partial optimum only, so certified runs of one may differ.",
        "Test rows take no part in the fit. A formulation that takes one matrix gets the mean of a stack. "
        "Peak memory is what the run adds to its process.",
    ]
    facts = {
        "Processor": "; ".join(frame.processor.dropna().unique()),
        "Software": ", ".join(f"{name} {version}" for name, version in first.versions.items()),
        "Solvers": ", ".join((frame.solver + " " + frame.solver_version).str.strip().unique()),
        "Finished": frame.finished.max(),
    }
    lines = (_tag("p", _tag("strong", f"{title}: "), text) for title, text in facts.items())
    return [_tag("ul", *(_tag("li", point) for point in points)), *lines]
