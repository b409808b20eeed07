"""kreinopt fit"""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from kreinopt.cli._options import (
    CacheOptions,
    FileOptions,
    Inputs,
    Json,
    KernelOptions,
    Labels,
    MatrixOptions,
    MethodOptions,
    Quiet,
)
from kreinopt.cli._output import print_json, settings_text, working
from kreinopt.cli._targets import require_target
from kreinopt.errors import InputError


def fit(
    inputs: Inputs,
    *,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    labels: Labels = None,
    use_all: Annotated[
        bool, Option("--all", help="Train on the data's own test part too, which is otherwise left out.")
    ] = False,
    as_json: Json = False,
    quiet: Quiet = False,
    methods: MethodOptions,
    matrices: MatrixOptions,
    kernels: KernelOptions,
    caching: CacheOptions,
    files: FileOptions,
) -> None:
    """Tune one method, fit it, and store the model.

    It is tuned as in one fold of `kreinopt evaluate`. The file holds all that `kreinopt predict` needs.

    \b
    Examples:
      kreinopt fit similarities.csv --labels classes.csv -o my.model
      kreinopt fit distances.mat --dissimilarity --method sparse -o my.model
      kreinopt fit meshes/ -o shapes.model
    """
    import numpy as np

    from kreinopt.cli._datasets import prepared, subset, summary
    from kreinopt.cli._formulations import blaming_formulations
    from kreinopt.cli._plans import load_plan, method_files
    from kreinopt.io import save
    from kreinopt.kernels import matrices as matrices_of
    from kreinopt.model_selection import describe, fit_method, training_rows

    require_target(output, (), [*inputs, labels, *method_files(methods)])
    with working(quiet) as progress, blaming_formulations(methods.formulation):
        whole, plan = load_plan(inputs, labels, methods, matrices, kernels, files)
        if len(plan.methods) > 1:
            names = ", ".join(method.name for method in plan.methods)
            raise InputError(
                f"fit stores one method, and was given {names}. `kreinopt evaluate` compares them."
            )
        rows = np.arange(len(whole)) if use_all else training_rows(whole)
        dataset = prepared(subset(whole, rows), plan.kernel, caching, progress)
        data = {name: values[rows] for name, values in plan.data.items()}
        training, tuned = fit_method(dataset, replace(plan, data=data), progress)
    is_matrix = dataset.kind in ("matrix", "stack")
    metadata = {
        "kind": dataset.kind,
        "names": dataset.names if is_matrix else None,
        "views": [Path(view).name for view in dataset.views],
        "dissimilarity": plan.kernel.dissimilarity,
        "parents": dataset.parents,
        "ranges": [(part.min(), part.max()) for part in matrices_of(dataset.data)] if is_matrix else [],
    }
    save(training.predictor(tuned.model), output, metadata=metadata)
    report = {
        "model": str(output),
        "method": plan.methods[0].name,
        "kind": dataset.kind,
        "n_samples": len(dataset),
        "n_left_out": len(whole) - len(dataset),
        "classes": tuned.model.classes_,
        "kernel_params": training.params,
        "scoring": methods.scoring,
        "tuning_score": tuned.score,
        **describe(tuned),
    }
    if as_json:
        print_json(report)
    else:
        _print_report(summary(dataset), report, "distances" if plan.kernel.dissimilarity else "similarities")


def _print_report(title: str, report: dict[str, Any], entries: str) -> None:
    from kreinopt.io import listing

    print(f"Fitted {report['method']} to {title}: {listing(report['classes'])}.")
    if report["n_left_out"]:
        print(f"Left out the {report['n_left_out']:,} of the test part; --all trains on them too.")
    if chosen := report["kernel_params"] | report["params"]:
        print(f"Settings: {settings_text(chosen)}")
    if report["tuning_score"] is not None:
        print(
            f"Tuning reached {report['tuning_score']:.3f} ({report['scoring']}). That flatters the model: "
            "`kreinopt evaluate` gives a fair estimate."
        )
    if report["solvers"]:
        doubt = "" if report["certified"] else " (not certified)"
        print(f"Support: {report['support']:,} samples. Solver: {', '.join(report['solvers'])}{doubt}.")
    wanted = {
        "matrix": f"a matrix of {entries} with a row for each new sample and a column for each training sample",
        "stack": f"as many matrices of {entries}, in the same order, with a row for each new sample",
    }
    print(f"Saved. Next: kreinopt predict {shlex.quote(report['model'])} NEW")
    print(f"where NEW is {wanted.get(report['kind'], 'a folder or files of ' + report['kind'])}.")
