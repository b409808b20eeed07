"""kreinopt kernel"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kreinopt.cli._options import (
    CacheOptions,
    FileOptions,
    KernelOptions,
    Labels,
    LabelsKey,
    MatrixOptions,
    Quiet,
)
from kreinopt.cli._output import settings_text, working
from kreinopt.cli._targets import require_target
from kreinopt.errors import InputError, about


def kernel(
    inputs: Annotated[
        list[Path], Argument(metavar="INPUT...", help="A folder, or files, of graphs or meshes.")
    ],
    *,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="A .csv, .tsv, .npz, .mat or .npy file to write.")
    ],
    labels: Labels = None,
    labels_key: LabelsKey = None,
    against: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Training samples, as the columns: gives a test matrix for `predict`."),
    ] = None,
    quiet: Quiet = False,
    kernels: KernelOptions,
    caching: CacheOptions,
    max_bytes: Annotated[int | None, Option(metavar="N", min=1, help="The limit on a file's size.")] = None,
) -> None:
    """Write the similarity matrix of graphs or meshes to a file.

    Nothing is tuned. The samples' names and labels are written with it, except to a .npy file.

    \b
    Examples:
      kreinopt kernel MUTAG/ --max-length 3 -o mutag.npz
      kreinopt kernel new_meshes/ --against meshes/ -o new.csv
    """
    from kreinopt.cli._datasets import (
        compared_by,
        one_kernel,
        prepared,
        read_options,
        require_applicable,
        summary,
    )
    from kreinopt.io import MATRIX_FORMATS, load_prediction, load_training, write_matrix
    from kreinopt.model_selection import plain_kernel

    require_target(output, MATRIX_FORMATS, [*inputs, labels])
    settings = one_kernel(MatrixOptions(), kernels)
    options = read_options(FileOptions(labels_key=labels_key, max_bytes=max_bytes), inputs, labels)
    with working(quiet) as progress:
        sources = [against] if against else inputs
        columns = load_training(sources, labels=labels, options=options)
        if columns.kind not in ("graphs", "meshes"):
            raise InputError(f"{sources[0]}: it is a matrix already. kernel takes graphs or meshes.")
        require_applicable(settings, columns)
        rows = load_prediction(inputs, kind=columns.kind, options=options) if against else None
        if rows is not None:
            # New graphs get degrees just if the training graphs do.
            rows = replace(rows, attributes=columns.attributes)
            rows = prepared(rows, settings, caching, progress)
        columns = prepared(columns, settings, caching, progress)
        progress("Similarities", 0, 1)
        transformer = plain_kernel(columns, settings)
        with about(sample=columns.names):
            if rows is None:
                rows, K = columns, transformer.fit_transform(columns.data)
            else:
                transformer.fit(columns.data)
        if against:
            with about(sample=rows.names):
                K = transformer.transform(rows.data)
    write_matrix(output, K, names=rows.names, column_names=columns.names, labels=rows.labels)

    print(f"Wrote a {K.shape[0]:,} x {K.shape[1]:,} matrix to {output}, of {summary(rows)}.")
    if columns.kind == "graphs":
        print(f"Compared by: {compared_by(columns)}")
    names = [
        "max_length",
        *(f"{part}_sigma" for part in ("node", "edge") if getattr(transformer, f"{part}_attrs", None)),
    ]
    print(f"Kernel: K_{settings.kind}, {settings_text({name: getattr(transformer, name) for name in names})}")
