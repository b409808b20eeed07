"""From a stored model and new files to predictions."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from kreinopt.errors import InputError, about
from kreinopt.estimators import Precomputed, labels_of
from kreinopt.io import Dataset, Kind, ReadOptions, listing, load_prediction
from kreinopt.kernels import matrices
from kreinopt.model_selection._scores import scores_of
from kreinopt.model_selection.recipes import Progress, recipe_of
from kreinopt.support import warn


def _known(model: Any) -> dict[str, Any]:
    """What `tune` noted of the training data. A model that was made by hand may have any metadata, or none."""
    metadata = getattr(model, "metadata_", None)
    return metadata if isinstance(metadata, dict) and "views" in metadata else {}


def _columns(model: Any) -> list[str] | None:
    names = _known(model).get("names") or getattr(model, "feature_names_in_", None)
    return None if names is None else list(names)


def read_for(
    model: Any,
    inputs: Sequence[Path],
    labels: Path | None,
    cache: Path | None,
    progress: Progress,
    **reading: Any,
) -> Dataset:
    """New samples, as the loaded model takes them."""
    options = ReadOptions(**reading, dissimilarity=_known(model).get("dissimilarity", False))
    if not (found := recipe_of(_first_step(model), cache)):
        raise InputError("This model takes features or views, so it predicts in Python: kreinopt.io.load.")
    kind, recipe = found
    if kind == "matrix":
        return _test_matrices(model, inputs, labels, options)
    return recipe.prepared(load_prediction(inputs, kind=kind, labels=labels, options=options), progress)


def predictions(model: Any, dataset: Dataset) -> dict[str, Any]:
    """What `kreinopt predict --json` prints."""
    with about(", ".join(dataset.views), sample=dataset.names, row=dataset.names, column=_columns(model)):
        values, classes, known = model.decision_function(dataset.data), model.classes_, _known(model)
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
            warn(f"the model has no class {listing(unknown)}")
        report |= scores_of(true, predicted, known.get("parents", {}))
    return report


def _warn_of_range(dataset: Dataset, known: dict[str, Any]) -> None:
    """Distances in place of similarities, or another unit, still give predictions."""
    if not known.get("ranges"):
        return
    for view, part, (least, most) in zip(dataset.views, matrices(dataset.data), known["ranges"], strict=True):
        if np.mean((part < least) | (part > most)) > 0.5:
            kind = "distances" if known["dissimilarity"] else "similarities"
            warn(
                f"{view}: most entries lie outside {least:.4g} to {most:.4g}, the range of the {kind} that the "
                "model was fitted on. Check that they are of the same measure."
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


def _test_matrices(model: Any, inputs: Sequence[Path], labels: Path | None, options: ReadOptions) -> Dataset:
    columns, trained = _columns(model), _known(model).get("views", [])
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
