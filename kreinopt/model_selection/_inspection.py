"""A dataset's similarities with nothing tuned, and what their spectrum is like."""

import warnings
from collections import Counter
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np

from kreinopt.errors import DataWarning, InputError, Text, about
from kreinopt.gram import Gram, looks_like_distances
from kreinopt.io import Dataset, as_dataset
from kreinopt.kernels import matrices, spectrum_report, symmetrized
from kreinopt.model_selection.recipes import Progress, asymmetry, recipe_for, silently


class Similarities(NamedTuple):
    values: np.ndarray
    columns: Dataset
    title: str
    params: dict[str, Any]


def similarities(
    X: Any, against: Any = None, *, progress: Progress = silently, **kernel: Any
) -> Similarities:
    """What `kreinopt kernel` writes: in `.values`, the samples against themselves or against training samples."""
    columns = as_dataset(X if against is None else against)
    if columns.is_pairwise:
        raise InputError(f"{columns.views[0]}: it is a matrix already, not objects such as graphs or meshes.")
    recipe = recipe_for(columns, **kernel)
    recipe.plain(columns)  # refuses before the long work
    columns = recipe.prepared(columns, progress)
    params, transformer = recipe.plain(columns)
    progress("Similarities", 0, 1)
    with about(sample=columns.names):
        values = transformer.fit_transform(columns.data) if against is None else transformer.fit(columns.data)
    if against is not None:
        rows = recipe.prepared(as_dataset(X), progress)
        with about(sample=rows.names):
            values = transformer.transform(rows.data)
    return Similarities(values, columns, recipe.title, params)


class Inspection(NamedTuple):
    report: dict[str, Any]
    eigenvalues: dict[str, np.ndarray]


def inspect(X: Any, y: Any = None, *, progress: Progress = silently, **kernel: Any) -> Inspection:
    """The figures of `kreinopt inspect --json` in `.report`, and each matrix's `.eigenvalues`."""
    dataset = as_dataset(X, y)
    counts = Counter(() if dataset.labels is None else sorted(dataset.labels.tolist()))
    report: dict[str, Any] = {
        "kind": dataset.kind,
        "n_samples": len(dataset),
        "first_names": (dataset.names or ())[:3],
        "classes": [{"label": label, "count": count} for label, count in counts.items()],
        "majority_baseline": max(counts.values()) / len(dataset) if counts else None,
        "split": Counter(() if dataset.split is None else dataset.split.tolist()),
        "matrices": [],
    }
    if dataset.is_pairwise:
        centerer = recipe_for(dataset, **{**kernel, "symmetrize": True}).plain(dataset).transformer
    else:
        centerer, made = None, similarities(dataset, progress=progress, **kernel)
        if dataset.kind == "graphs":
            report["graphs"] = {
                "mean_nodes": np.mean([len(graph) for graph in dataset.data]),
                "mean_edges": np.mean([graph.number_of_edges() for graph in dataset.data]),
                "compared_by": str(made.columns.attributes),
            }
        dataset = replace(dataset, data=made.values, views=(made.title,))
    spectra = {}
    for done, (name, matrix) in enumerate(zip(dataset.views, matrices(dataset.data), strict=True)):
        progress(f"Spectrum of {name}", done, len(dataset.views))
        with about(name, row=dataset.names, column=dataset.names):
            found, spectra[name] = _of_matrix(matrix, dataset, centerer)
        report["matrices"].append({"name": name, **found})
    return Inspection(report, spectra)


def _of_matrix(matrix: np.ndarray, dataset: Dataset, centerer: Any) -> tuple[dict[str, Any], np.ndarray]:
    cause = asymmetry(matrix, dataset.names)
    steps = ["its symmetric part"] * bool(cause) + ["after double centring"] * bool(centerer)
    gram = Gram(centerer.fit_transform(matrix) if centerer else symmetrized(matrix) if cause else matrix)
    with warnings.catch_warnings(action="ignore", category=DataWarning):  # the report tells of distances
        spectrum = spectrum_report(gram)
    found = {
        "shape": matrix.shape,
        "range": (matrix.min(), matrix.max()),
        "diagonal_range": (matrix.diagonal().min(), matrix.diagonal().max()),
        "symmetric": cause is None,
        "asymmetry": cause and Text(cause).for_command_line(),
        "looks_like_distances": looks_like_distances(matrix),
        "spectrum_of": ", ".join(steps) or None,
        **asdict(spectrum),
    }
    return found, np.pad(gram.spectrum.values, (0, spectrum.signature[2]))
