"""kreinopt evaluate"""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from kreinopt import model_selection, studies
from kreinopt.cli import _arguments as arguments
from kreinopt.cli import _options as options
from kreinopt.cli._output import number, print_json, print_table, settings_text, summary, working
from kreinopt.cli._targets import PICTURES, require_target, write_plot

_SCORES = {"accuracy": "accuracy", "balanced_accuracy": "balanced", "auc": "AUC", "graded_score": "graded"}


def evaluate(
    source: options.DataOptions,
    *,
    folds: Annotated[
        int | None, Option(metavar="N", min=2, help="By default 5, or the data's own train and test parts.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the confusion matrices, to a .png, .pdf or .svg file.")
    ] = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
    methods: options.MethodOptions,
    kernels: options.KernelOptions,
) -> None:
    """Score methods by stratified cross-validation.

    C, and a kernel's widths and length, are tuned inside each training fold. --method and the kernel's
    options take several values, with commas between them.

    \b
    Examples:
      kreinopt evaluate similarities.csv --labels classes.csv --method krein,sparse,lp
      kreinopt evaluate view1.npy view2.npy --labels y.npy --dissimilarity --method askf,averagemkl
      kreinopt evaluate MUTAG/ --solver native --json
      kreinopt evaluate K.mat --formulation budgeted.py:Budgeted --set budget=20,80
    """
    require_target(plot, PICTURES, [*source.inputs, source.labels])
    with working(quiet) as progress:
        dataset, given = arguments.training(source, methods, kernels)
        evaluation = model_selection.evaluate(dataset, folds=folds, progress=progress, **given)
    if as_json:
        print_json(evaluation.report)
    else:
        _print_report(summary(dataset), evaluation.report)
    if plot:
        panels = {
            name: partial(studies.plot_confusion, evaluation.true, y)
            for name, y in evaluation.predicted.items()
        }
        write_plot(plot, panels, side=4 + 0.2 * min(evaluation.report["n_classes"], 60))


def _print_report(title: str, report: dict[str, Any]) -> None:
    results, n_folds, n_train = report["results"], report["n_folds"], report["n_train"][0]
    own_split = f"its own split, {n_train:,} for training and {report['n_samples'] - n_train:,} for testing"
    print(f"{title}; {f'{n_folds}-fold cross-validation' if n_folds > 1 else own_split}")
    if "compared_by" in report:
        print(f"Compared by: {report['compared_by']}")
    print("Indefiniteness ι:", ", ".join(map(number, report["indefiniteness"])))
    if any(report["kernel_params"]):
        chosen, times = Counter(map(settings_text, report["kernel_params"])).most_common(1)[0]
        share = f" in {times} of {n_folds} folds" if n_folds > 1 else ""
        print(f"Kernel: {chosen}{share}; {report['kernel_seconds']:.1f} s to choose and compute")
    print()

    keys = [key for key in _SCORES if key in results[0]]

    def scores(row: dict[str, Any]) -> list[str]:
        cells = [number(row.get(key)) for key in keys]
        return [cells[0], number(row.get("accuracy_std")), *cells[1:]] if n_folds > 1 else cells

    titles = [_SCORES[key] for key in keys]
    titles[1:1] = ["±"] if n_folds > 1 else []
    rows = [
        [
            row["method"],
            *scores(row),
            number(row["support_size"], ".0f"),
            (row["solver"] or "-") + ("" if row["certified"] else " (not certified)"),
            number(row["seconds"], ".1f"),
        ]
        for row in results
    ]
    rows.append(["majority baseline", *scores(report["majority"]), "-", "-", "-"])
    print_table(["method", *titles, "support", "solver", "seconds"], rows)
