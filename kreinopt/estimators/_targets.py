"""Labels, weights and per-sample data, checked and cut to the samples that count."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import column_or_1d, compute_class_weight
from sklearn.utils.multiclass import type_of_target

from kreinopt._checks import as_floats
from kreinopt.errors import InputError
from kreinopt.program import Task


@dataclass(frozen=True, eq=False)
class Targets:
    """`rows` are the caller's rows of positive weight. The other arrays run along them."""

    classes: np.ndarray
    n_samples: int
    rows: np.ndarray
    codes: np.ndarray
    weight: np.ndarray
    data: Mapping[str, np.ndarray]

    @classmethod
    def of(cls, y: Any, sample_weight: Any, class_weight: Any, data: Mapping[str, Any]) -> "Targets":
        y = checked_labels(y)
        classes, codes = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            found = f"one class only, {classes.tolist()[0]!r}" if len(classes) else "no label"
            raise InputError(f"A classifier needs at least two classes, and y holds {found}.")
        weight = _checked_weights(sample_weight, len(y))
        _require_every_class(classes, codes, weight, "sample_weight")
        try:
            weight = weight * compute_class_weight(class_weight, classes=classes, y=y[weight > 0])[codes]
        except ValueError as error:
            raise InputError(
                f"class_weight cannot be used with the classes {classes.tolist()}: {error}"
            ) from error
        if not np.all(np.isfinite(weight) & (weight >= 0)):
            raise InputError(f"class_weight must be finite and not negative, and is {class_weight}.")
        _require_every_class(classes, codes, weight, "class_weight")
        rows = np.flatnonzero(weight)
        cut = {name: per_sample(name, values, len(y))[rows] for name, values in data.items()}
        return cls(classes, len(y), rows, codes[rows], weight[rows], cut)

    def tasks(self, gram: Any) -> Iterator[Task]:
        """One binary problem for two classes, where the second is +1. Otherwise each class against the rest."""
        for positive in [1] if len(self.classes) == 2 else range(len(self.classes)):
            # Copies, so that a statement that writes into them cannot spoil the next.
            data = {name: values.copy() for name, values in self.data.items()}
            yield Task(gram, np.where(self.codes == positive, 1.0, -1.0), self.weight.copy(), data)


def checked_labels(y: Any) -> np.ndarray:
    if y is None:
        raise InputError("This classifier requires y to be passed, but the target y is None.")
    # NumPy would turn a list of text and numbers into text, NaN included.
    mixed = isinstance(y, list | tuple) and len({isinstance(label, str) for label in y}) > 1
    try:
        labels = column_or_1d(np.array(y, dtype=object) if mixed else y, warn=True)
    except ValueError as error:
        raise InputError(f"y must hold one label for each sample: {error}") from error
    if labels.dtype.kind in "fO":
        for row, label in enumerate(labels.tolist()):
            if label is None or (label != label) is not False or label in (np.inf, -np.inf):
                raise InputError(
                    f"The label of sample {row} is missing: y contains {label} (NaN or infinity)."
                )
    if labels.dtype.kind == "O" and not all(isinstance(label, str) for label in labels):
        try:
            np.unique(labels)
        except TypeError as error:
            raise InputError(f"The labels must be of one type that can be sorted: {error}") from error
    elif labels.dtype.kind == "f" and type_of_target(labels) == "continuous":
        raise InputError("Unknown label type: continuous. y must hold classes, and it has fractions.")
    return labels


def per_sample(name: str, values: Any, n: int) -> np.ndarray:
    array = np.asarray(values)
    if array.shape[:1] != (n,):
        raise InputError(
            f"{name} must have one entry for each of the {n} samples, and has shape {array.shape}."
        )
    return array


def _checked_weights(sample_weight: Any, n: int) -> np.ndarray:
    weight = as_floats(1.0 if sample_weight is None else sample_weight, "sample_weight").astype(np.float64)
    if weight.shape not in ((), (n,)):
        raise InputError(f"sample_weight must have shape ({n},), and has shape {weight.shape}.")
    weight = np.broadcast_to(weight, n)
    if not np.all(good := np.isfinite(weight) & (weight >= 0)):
        row = good.argmin()
        raise InputError(
            f"sample_weight must be finite and not negative, and is {weight[row]} for sample {row}."
        )
    return weight


def _require_every_class(classes: np.ndarray, codes: np.ndarray, weight: np.ndarray, cause: str) -> None:
    empty = np.bincount(codes, weight) == 0
    if empty.any():
        raise InputError(
            f"The class {classes[empty].tolist()[0]!r} has no sample left: its {cause} is zero throughout."
        )
