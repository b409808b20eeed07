"""What `inspect` finds in a dataset, and what follows from it."""

import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from kreinopt.cli._datasets import compared_by
from kreinopt.cli._output import Progress
from kreinopt.errors import NO_DIAGONAL, DataWarning, about
from kreinopt.gram import Gram, looks_like_distances
from kreinopt.io import Dataset, listing
from kreinopt.kernels import matrices, spectrum_report, symmetrized
from kreinopt.model_selection import (
    DEFAULT_FOLDS,
    KernelSettings,
    asymmetry,
    centerer,
    plain_kernel,
)

_SLIGHT = 0.01  # an indefiniteness below which the treatments of the spectrum hardly differ
_LOPSIDED = 0.8


def findings(
    dataset: Dataset, settings: KernelSettings, progress: Progress
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The report as plain data, and each matrix's eigenvalues."""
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
    if dataset.kind == "graphs":
        report["graphs"] = {
            "mean_nodes": np.mean([len(graph) for graph in dataset.data]),
            "mean_edges": np.mean([graph.number_of_edges() for graph in dataset.data]),
            "compared_by": compared_by(dataset),
        }
    if dataset.kind in ("graphs", "meshes"):
        progress("Similarities", 0, 1)
        with about(sample=dataset.names):
            named = [(f"K_{settings.kind}", plain_kernel(dataset, settings).fit_transform(dataset.data))]
    else:
        named = list(zip(dataset.views, matrices(dataset.data), strict=True))
    spectra = {}
    for done, (name, matrix) in enumerate(named):
        progress(f"Spectrum of {name}", done, len(named))
        with about(name, row=dataset.names, column=dataset.names):
            found, spectra[name] = _of_matrix(matrix, dataset, settings)
        report["matrices"].append({"name": name, **found})
    report["advice"] = [*_on_matrices(report["matrices"], settings), *_on_classes(counts)]
    return report, spectra


def _of_matrix(
    matrix: np.ndarray, dataset: Dataset, settings: KernelSettings
) -> tuple[dict[str, Any], np.ndarray]:
    cause = asymmetry(matrix, dataset.names)
    steps = ["its symmetric part"] * bool(cause) + ["after double centring"] * settings.dissimilarity
    if settings.dissimilarity:
        gram = Gram(centerer(replace(settings, symmetrize=True)).fit_transform(matrix))
    else:
        gram = Gram(symmetrized(matrix) if cause else matrix)
    with warnings.catch_warnings(action="ignore", category=DataWarning):  # distances get advice instead
        spectrum = spectrum_report(gram)
    found = {
        "shape": matrix.shape,
        "range": (matrix.min(), matrix.max()),
        "diagonal_range": (matrix.diagonal().min(), matrix.diagonal().max()),
        "symmetric": cause is None,
        "asymmetry": cause,
        "looks_like_distances": looks_like_distances(matrix),
        "spectrum_of": ", ".join(steps) or None,
        **asdict(spectrum),
    }
    return found, np.pad(gram.spectrum.values, (0, spectrum.signature[2]))


def _on_matrices(found: list[dict[str, Any]], settings: KernelSettings) -> Iterator[str]:
    faults = {
        "not symmetric. Add --symmetrize, or use --method lp, which takes similarities as they are.": [
            matrix["name"] for matrix in found if not (matrix["symmetric"] or settings.symmetrize)
        ],
        "constant, so there is nothing to learn from.": [
            matrix["name"] for matrix in found if matrix["range"][0] == matrix["range"][1]
        ],
        f"most likely distances, with a zero diagonal and the rest positive. Add --dissimilarity. {NO_DIAGONAL}": [
            matrix["name"]
            for matrix in found
            if matrix["looks_like_distances"] and not settings.dissimilarity
        ],
    }
    yield from (f"{listing(names)}: {fault}" for fault, names in faults.items() if names)
    if any(faults.values()):
        return
    if len(found) > 1:
        yield "To see whether fusing helps, evaluate --method askf,askf-static,averagemkl, and each matrix alone."
    elif not found[0]["signature"][1]:
        yield "The matrix is positive semi-definite, so the default method, krein, is the ordinary SVM."
    elif found[0]["indefiniteness"] < _SLIGHT:
        yield "The matrix is barely indefinite, so expect krein, the default method, to score as an SVM does."
    else:
        yield (
            "The matrix is indefinite, so an ordinary SVM's problem is not convex. No treatment always wins: "
            "evaluate --method krein,clip,shift,square,lp."
        )


def _on_classes(counts: Counter[Any]) -> Iterator[str]:
    if not counts:
        yield "evaluate and fit need labels: add --labels FILE."
    elif len(counts) == 1:
        yield "There is one class only, and a classifier needs two."
    else:
        if rare := [label for label, count in counts.items() if count < DEFAULT_FOLDS]:
            yield f"Too few samples for {DEFAULT_FOLDS} folds in {listing(rare)}. Lower --folds, or leave them out."
        if max(counts.values()) > _LOPSIDED * counts.total():
            yield "One class dominates, so accuracy says little. Add --balanced --scoring balanced_accuracy."
