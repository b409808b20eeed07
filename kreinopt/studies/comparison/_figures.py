"""The figures of a comparison: a column of panels for each formulation, and a line for each solver."""

import io
import textwrap
import warnings
from itertools import cycle
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator, PercentFormatter

from kreinopt.studies.comparison._analysis import profile_ratios, shifted_means
from kreinopt.studies.reports import tolerance_text

Styles = dict[str, dict[str, Any]]

# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers and dashes serve print.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#000000", "#56B4E9")
_MARKERS = "osD^vPX<>*"
_DASHES = ("-", "--", "-.", ":")
_MOST_COLUMNS = 3
_MOST_TICKS = 6
_SMALLEST_ERROR = 1e-12
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a name may hold dollar signs
    "text.usetex": False,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#e8e8e8",
    "lines.markersize": 4.5,
}


def rendered_figures(frame: pd.DataFrame, cases: pd.DataFrame, format: str) -> dict[str, bytes]:
    looks = zip(frame.solver.unique(), cycle(_COLOURS), cycle(_MARKERS), cycle(_DASHES))
    styles = {name: {"color": c, "marker": m, "linestyle": d} for name, c, m, d in looks}
    files = {}
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        if format == "svg":  # the viewer's own fonts draw the text
            warnings.filterwarnings("ignore", "Glyph .* missing")
        figures = {
            "performance-profiles": _profiles(cases, styles),
            "time-against-n": _times(cases, styles),
            "accuracy-against-tolerance": _accuracies(frame, styles),
        }
        for name, figure in figures.items():
            figure.savefig(buffer := io.BytesIO(), format=format)
            files[name] = buffer.getvalue()
    return files


def _panels(formulations: list[str], rows: list[Any], styles: Styles) -> tuple[Figure, dict[Any, Axes]]:
    """Panels by (formulation, row). Past three formulations, a further block of rows begins."""
    width = min(len(formulations), _MOST_COLUMNS)
    height = -(-len(formulations) // width) * len(rows)
    figure = Figure(figsize=(max(3.2 * width, 5), 2.3 * height + 0.5), layout="constrained")
    grid = figure.add_gridspec(height, width)
    panels = {
        (name, row): figure.add_subplot(grid[i // width * len(rows) + j, i % width])
        for i, name in enumerate(formulations)
        for j, row in enumerate(rows)
    }
    labels = [textwrap.fill(name, 24) for name in styles]
    per_line = max(int(10 * figure.get_figwidth() / (min(max(map(len, styles)), 24) + 7)), 1)
    handles = [Line2D([], [], **style) for style in styles.values()]
    legend = figure.legend(
        handles, ["."] * len(labels), loc="outside upper center", ncols=per_line, frameon=False
    )
    # Set afterwards, since matplotlib may drop a label that begins with an underscore.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
    return figure, panels


def _by_tolerance(cases: pd.DataFrame, styles: Styles) -> tuple[Figure, dict[Any, Axes]]:
    figure, panels = _panels(
        list(cases.formulation.unique()), sorted(cases.tol.unique(), reverse=True), styles
    )
    for (name, tol), axes in panels.items():
        axes.set_title(textwrap.fill(f"{name}, tolerance {tolerance_text(tol)}", 40))
    return figure, panels


def _logarithmic(axis: Any, ticks: Any = None, text: Any = "{:g}".format) -> None:
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})
    low, high = sorted(axis.get_view_interval())
    if ticks is not None and len(ticks) <= _MOST_TICKS:
        axis.set_ticks(ticks)
    elif high < 100 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: text(value)))
    axis.set_minor_locator(NullLocator())


def _profiles(cases: pd.DataFrame, styles: Styles) -> Figure:
    figure, panels = _by_tolerance(cases, styles)
    ratios = profile_ratios(cases)
    end = 2 * np.max(ratios[np.isfinite(ratios)].to_numpy(), initial=2.0)
    for (name, tol, solver), own in ratios.groupby([cases.formulation, cases.tol, cases.solver]):
        steps = np.sort(own[np.isfinite(own)])
        if steps.size:
            shares = np.r_[np.arange(len(steps) + 1), len(steps)] / len(own)
            marked = [len(steps)]
            panels[name, tol].step(
                np.r_[1, steps, end], shares, where="post", markevery=marked, **styles[solver]
            )
    for axes in panels.values():
        axes.set(xlim=(0.9, end), ylim=(-0.03, 1.05), xlabel="time / best time", ylabel="problems solved")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        _logarithmic(axes.xaxis)
    return figure


def _times(cases: pd.DataFrame, styles: Styles) -> Figure:
    figure, panels = _by_tolerance(cases, styles)
    means = shifted_means(cases, ["formulation", "tol", "n"]).sort_values("n")
    for (name, tol, solver), own in means[means.declined < means.cases].groupby(
        ["formulation", "tol", "solver"]
    ):
        panels[name, tol].plot(own.n, own.seconds, **styles[solver])
        short = own[own.solved < own.cases]
        hollow: dict[str, Any] = {"linestyle": "", "markerfacecolor": "white", "markersize": 7}
        panels[name, tol].plot(short.n, short.seconds, **styles[solver] | hollow)
    sizes = np.sort(means.n.unique())
    for axes in panels.values():
        axes.set(xlabel="training samples", ylabel="seconds", xlim=(sizes[0] / 1.15, sizes[-1] * 1.15))
        axes.set_ylim(means.seconds.min() / 1.6, means.seconds.max() * 1.6)
        _logarithmic(axes.xaxis, sizes, "{:,.0f}".format)
        _logarithmic(axes.yaxis)
    return figure


def _accuracies(frame: pd.DataFrame, styles: Styles) -> Figure:
    labels = {
        "objective_error": "worst error of the objective",
        "agreement": "worst agreement",
        "change": "mean change of test accuracy",
    }
    figure, panels = _panels(list(frame.formulation.unique()), list(labels), styles)
    answers = frame.dropna(subset="agreement")
    # Against the reference, since a solver that finishes only the easy problems would otherwise gain by it.
    best = answers[answers.objective_error == 0].groupby("problem").accuracy.first()
    answers = answers.assign(change=answers.accuracy - answers.problem.map(best))
    points = answers.groupby(["formulation", "solver", "tol"], as_index=False).agg(
        objective_error=("objective_error", "max"), agreement=("agreement", "min"), change=("change", "mean")
    )
    points["objective_error"] = points.objective_error.clip(lower=_SMALLEST_ERROR)
    for (name, solver), own in points.groupby(["formulation", "solver"]):
        for column in labels:
            panels[name, column].plot(own.tol, own[column], **styles[solver])
    tolerances = np.sort(frame.tol.unique())
    largest = np.max(points.objective_error.to_numpy(), initial=tolerances[-1])
    for (name, column), axes in panels.items():
        axes.set(title=textwrap.fill(name, 40), xlabel="tolerance", ylabel=labels[column])
        axes.set_xlim(tolerances[-1] * 3, tolerances[0] / 3)
        _logarithmic(axes.xaxis, tolerances, tolerance_text)
        if column == "objective_error":
            axes.set_ylim(_SMALLEST_ERROR / 4, largest * 4)
            _logarithmic(axes.yaxis, text="{:.0e}".format)
        else:
            ideal = float(column == "agreement")
            reach = 1.15 * np.max(np.abs(points[column].to_numpy() - ideal), initial=0.01)
            axes.set_ylim(ideal - reach, ideal + reach * (0.08 if ideal else 1))
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=1))
    return figure
