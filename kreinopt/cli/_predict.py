"""kreinopt predict"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kreinopt import io, model_selection
from kreinopt.cli import _arguments as arguments
from kreinopt.cli import _options as options
from kreinopt.cli._output import note, print_json, working
from kreinopt.cli._targets import require_target


def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file from `kreinopt fit`.")],
    inputs: Annotated[
        list[Path],
        Argument(
            metavar="INPUT...",
            help="Graphs, meshes, or matrices with a row for each new and a column for each training sample.",
        ),
    ],
    *,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Write a .csv or .tsv file, not to stdout."),
    ] = None,
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="The true labels, or a class list: reports the accuracy.")
    ] = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
    caching: options.CacheOptions,
    files: options.FileOptions,
) -> None:
    """Classify new samples with a stored model.

    Prints CSV with the columns sample, label and score. The score is the decision value for that label, not
    a probability. A matrix's columns are matched to the training samples by name, where both have names.

    \b
    Examples:
      kreinopt predict my.model new.csv
      kreinopt predict shapes.model chair.off lamp.obj --json
    """
    require_target(output, (".csv", ".tsv", ".txt"), [model, *inputs, labels])
    with working(quiet) as progress:
        stored = io.load(model, max_bytes=max(files.max_bytes or 0, io.MAX_BYTES))
        reading, cache = arguments.reading(files, inputs, labels), arguments.cache(caching)
        dataset = model_selection.read_for(stored, inputs, labels, cache, progress, **reading)
        report = model_selection.predictions(stored, dataset)
    header = ("sample", "label", "score")
    rows = ([row[key] for key in header] for row in report["predictions"])
    if output:
        io.write_table(output, header, rows)
        note(f"Wrote {len(report['predictions']):,} predictions to {output}.")
    if as_json:
        print_json(report)
    elif not output:
        io.write_rows(sys.stdout, header, rows)
    if labels and not as_json:
        note(f"Accuracy {report['accuracy']:.3f}, balanced accuracy {report['balanced_accuracy']:.3f}.")
