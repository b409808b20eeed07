"""From a model file and new input to labels."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from kreinopt.cli._datasets import cache_folder, read_options
from kreinopt.cli._options import CacheOptions, FileOptions
from kreinopt.cli._output import Progress
from kreinopt.errors import DataWarning, InputError, about
from kreinopt.estimators import Precomputed, labels_of
from kreinopt.io import MAX_BYTES, Dataset, Kind, ReadOptions, listing, load, load_prediction
from kreinopt.kernels import DoubleCenterer, KernelNormalizer, matrices
from kreinopt.model_selection import (
    DEGREE,
    scores_of,
    with_degrees,
    with_reeb_graphs,
)

_KINDS: dict[str, Kind] = {"BagOfPaths": "graphs", "ShapeKernel": "meshes"}


def predictions(
    path: Path,
    inputs: Sequence[Path],
    labels: Path | None,
    files: FileOptions,
    caching: CacheOptions,
    progress: Progress,
) -> dict[str, Any]:
    model = load(path, max_bytes=max(files.max_bytes or 0, MAX_BYTES))
    # A model that was saved in Python may have any metadata, or none.
    known = model.metadata_ if isinstance(model.metadata_, dict) and "views" in model.metadata_ else {}
    options = read_options(files, inputs, labels, known.get("dissimilarity", False))
    first = _first_step(model)
    if kind := _KINDS.get(type(first).__name__):
        dataset, columns = load_prediction(inputs, kind=kind, labels=labels, options=options), None
        if kind == "meshes":
            dataset = with_reeb_graphs(
                dataset, first.functions, cache_folder(caching), progress, slices=first.slices
            )
        elif first.node_attrs == [DEGREE]:
            dataset = with_degrees(dataset)
    elif isinstance(first, Precomputed | DoubleCenterer | KernelNormalizer):
        names = known.get("names") or getattr(model, "feature_names_in_", None)
        columns = None if names is None else list(names)
        dataset = _test_matrices(model, columns, known.get("views", []), inputs, labels, options)
    else:
        raise InputError(
            f"{path}: this model takes features or views, so it predicts in Python: kreinopt.io.load."
        )

    with about(", ".join(dataset.views), sample=dataset.names, row=dataset.names, column=columns):
        values, classes = model.decision_function(dataset.data), model.classes_
    _warn_of_range(dataset, known)
    predicted = labels_of(values, classes)
    by_class = np.column_stack([-values, values]) if values.ndim == 1 else values
    samples = dataset.names or [str(row) for row in range(1, len(dataset) + 1)]
    report: dict[str, Any] = {
        "classes": classes,
        "predictions": [
            {"sample": name, "label": label, "score": max(scores), "scores": scores}
            for name, label, scores in zip(samples, predicted.tolist(), by_class.tolist(), strict=True)
        ],
    }
    if dataset.labels is not None:
        true, predicted = _spelt_as(dataset.labels, classes), predicted.astype(str)
        if (unknown := np.setdiff1d(true, classes.astype(str))).size:
            warnings.warn(f"{labels}: the model has no class {listing(unknown)}", DataWarning, stacklevel=2)
        report |= scores_of(true, predicted, known.get("parents", {}))
    return report


def _warn_of_range(dataset: Dataset, known: dict[str, Any]) -> None:
    """Distances in place of similarities, or another unit, still give predictions."""
    if not known.get("ranges"):
        return
    for view, part, (least, most) in zip(dataset.views, matrices(dataset.data), known["ranges"], strict=True):
        if np.mean((part < least) | (part > most)) > 0.5:
            kind = "distances" if known["dissimilarity"] else "similarities"
            warnings.warn(
                f"{view}: most entries lie outside {least:.4g} to {most:.4g}, the range of the {kind} that the "
                "model was fitted on. Check that they are of the same measure.",
                DataWarning,
                stacklevel=2,
            )


def _spelt_as(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Labels as text, since one file may give numbers and another not. pandas may also write 1 as 1.0."""
    spellings = classes.astype(str).tolist()
    known = {name.removesuffix(".0"): name for name in spellings} | {name: name for name in spellings}
    return np.array(
        [known.get(name, known.get(name.removesuffix(".0"), name)) for name in labels.astype(str)]
    )


def _first_step(model: Any) -> Any:
    """What meets the raw input: a transformer, or else the classifier's own kernel."""
    if model.transformers_:
        return model.transformers_[0]
    similarity = getattr(model._classifier, "_similarity", Precomputed())
    return getattr(similarity, "transformer", similarity)


def _test_matrices(
    model: Any,
    columns: list[str] | None,
    trained: list[str],
    inputs: Sequence[Path],
    labels: Path | None,
    options: ReadOptions,
) -> Dataset:
    shape = model.coef_.shape[1:] if hasattr(model, "coef_") else model.self_similarities_.shape
    n_views = shape[1] if len(shape) > 1 else 1
    needs = f"The model was fitted on {n_views} matrices" + (f" ({listing(trained)})" if trained else "")
    kind: Kind = "stack" if n_views > 1 else "matrix"
    dataset = load_prediction(inputs, kind=kind, columns=columns or shape[0], labels=labels, options=options)
    given = [Path(view).name for view in dataset.views]
    if len(given) != n_views:
        raise InputError(f"{needs}, and {len(given)} {'are' if given[1:] else 'is'} given.")
    if given != trained and sorted(given) == sorted(set(trained)):
        return replace(dataset, data=dataset.data[:, :, [given.index(name) for name in trained]])
    return dataset
