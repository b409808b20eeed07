"""Saving a fitted classifier with all that its predictions need, and loading it again."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from kreinopt.errors import InputError
from kreinopt.io import MAX_BYTES, PathLike, reading
from kreinopt.persistence._archive import DAMAGE, read_archive, write_archive
from kreinopt.persistence._codec import Arrays, decode, encode
from kreinopt.persistence._stored import StoredClassifier
from kreinopt.persistence._version1 import upgraded
from kreinopt.validation import require_count


def save(model: Any, path: PathLike, *, metadata: Any = None, max_bytes: int = MAX_BYTES) -> None:
    """Write a fitted classifier to a model file. The file is replaced whole or not at all.

    Parameters
    ----------
    model : a kreinopt classifier, a Pipeline of kreinopt transformers that ends in one, a fitted
        GridSearchCV or RandomizedSearchCV of either, or a loaded model.
    metadata : anything that JSON can hold. It comes back as `metadata_`; a loaded model keeps its own.
    max_bytes : the most that the model may take. A larger limit must be given to `load` as well.
    """
    if isinstance(model, str | os.PathLike):
        raise InputError("The model comes first: save(model, path).")
    require_count("max_bytes", max_bytes)
    transformers, classifier, search = _unwrap(model)
    is_loaded = isinstance(classifier, StoredClassifier)
    estimator = classifier._classifier if is_loaded else classifier
    arrays: Arrays = {}
    document = {
        "method": classifier.method_ if is_loaded else type(classifier).__name__,
        "estimator": encode(estimator, "estimator", arrays),
        "transformers": encode(transformers, "transformers", arrays),
        "search": search,
        "metadata": _as_json(getattr(model, "metadata_", {}) if metadata is None else metadata),
    }
    for step in *transformers, estimator:
        try:
            check_is_fitted(step)
        except (TypeError, ValueError):
            raise InputError(
                f"The {type(step).__name__} is not fitted, so there is nothing to save."
            ) from None
    if not hasattr(estimator, "predict"):
        raise InputError(
            f"A {type(estimator).__name__} cannot be stored alone: a model ends in an estimator."
        )
    write_archive(Path(path), document, arrays, max_bytes)


def load(path: PathLike, *, max_bytes: int = MAX_BYTES) -> StoredClassifier:
    """Read a model file. The result takes the X that the saved model took, and gives the same scores.

    No code from the file is run. A model that takes more than `max_bytes` is refused before it is read.
    """
    require_count("max_bytes", max_bytes)
    with reading(path, *DAMAGE):
        document, arrays = read_archive(Path(path), max_bytes)
        document = upgraded(document) if document["version"] == 1 else document
        model = StoredClassifier()
        model._classifier = decode(document["estimator"], arrays)
        model.transformers_ = decode(document["transformers"], arrays)
        model.method_, model.metadata_ = document["method"], document["metadata"]
        if not hasattr(model._classifier, "predict"):
            raise ValueError("it holds no estimator")
        if search := document["search"]:
            model.best_params_, model.best_score_ = search["best_params"], search["best_score"]
    return model


def _unwrap(model: Any) -> tuple[list[Any], Any, dict[str, Any] | None]:
    """The transformers in order, the classifier after them, and what a search chose."""
    search = _search_result(model)
    if type(model) is Pipeline and (steps := [s for _, s in model.steps if s not in (None, "passthrough")]):
        before, inner = steps[:-1], steps[-1]
    elif isinstance(model, GridSearchCV | RandomizedSearchCV):
        if not hasattr(model, "best_estimator_"):
            raise InputError(f"The {type(model).__name__} holds no model to save: fit it, with refit=True.")
        before, inner = [], model.best_estimator_
    else:
        return (model.transformers_ if isinstance(model, StoredClassifier) else []), model, search
    transformers, classifier, inner_search = _unwrap(inner)
    return before + transformers, classifier, search or inner_search


def _search_result(model: Any) -> dict[str, Any] | None:
    if not hasattr(model, "best_params_"):
        return None
    chosen = {name: _number_or_text(value) for name, value in model.best_params_.items()}
    return {"best_params": chosen, "best_score": _number_or_text(getattr(model, "best_score_", None))}


def _number_or_text(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float | None) else repr(value)


def _as_json(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if not isinstance(value, Mapping | str | int | float | None):
        raise InputError(f"The metadata cannot be stored as JSON: it holds a {type(value).__name__}.")
    if not isinstance(value, Mapping):
        return value
    if keys := [
        key for key in value if not isinstance(key, str)
    ]:  # JSON would turn 1 into "1" without a word
        raise InputError(f"The metadata cannot be stored as JSON: the key {keys[0]!r} is not text.")
    return {key: _as_json(item) for key, item in value.items()}
