"""Labels, weights and per-sample data, checked and cut to the samples that count."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from kreinopt.errors import InputError
from kreinopt.estimators._labels import encode_labels
from kreinopt.program import Task
from kreinopt.validation import as_floats, require_finite, require_number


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
        classes, codes = encode_labels(y)
        n = len(codes)
        if len(classes) < 2:
            found = f"one class only, {classes.tolist()[0]!r}" if len(classes) else "no label"
            raise InputError(f"A classifier needs at least two classes, and y holds {found}.")
        weight = checked_weights(sample_weight, n)
        _require_every_class(classes, codes, weight, "sample_weight")
        weight = weight * _class_factors(class_weight, classes.tolist(), codes[weight > 0])[codes]
        _require_every_class(classes, codes, weight, "class_weight")
        rows = np.flatnonzero(weight)
        cut = {name: per_sample(name, values, n)[rows] for name, values in data.items()}
        return cls(classes, n, rows, codes[rows], weight[rows], cut)

    def tasks(self, gram: Any) -> Iterator[Task]:
        """One binary problem for two classes, the second being +1. Otherwise each class against the rest."""
        for positive in [1] if len(self.classes) == 2 else range(len(self.classes)):
            # Copies, so that a statement that writes into them cannot spoil the next.
            data = {name: values.copy() for name, values in self.data.items()}
            yield Task(gram, np.where(self.codes == positive, 1.0, -1.0), self.weight.copy(), data)

    def places(self) -> list[str]:
        """How a message about each binary problem begins."""
        if len(self.classes) == 2:
            return [""]
        return [f"For the class {label!r}: " for label in self.classes.tolist()]


def per_sample(name: str, values: Any, n: int) -> np.ndarray:
    array = np.asarray(values)
    if array.shape[:1] != (n,):
        raise InputError(
            f"{name} must have one entry for each of the {n} samples, and has shape {array.shape}."
        )
    if array.dtype.kind == "f":
        require_finite(array, name)
    return array


def checked_weights(sample_weight: Any, n: int) -> np.ndarray:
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


def _class_factors(class_weight: Any, classes: list[Any], codes: np.ndarray) -> np.ndarray:
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        return len(codes) / (len(classes) * np.bincount(codes))
    if not isinstance(class_weight, Mapping):
        raise InputError(f'class_weight must be a dict or "balanced", not {class_weight!r}.')
    # A spare key is harmless where every class has one: a fold may lack a class.
    unknown = [label for label in class_weight if label not in classes]
    if unknown and not all(label in class_weight for label in classes):
        raise InputError(f"class_weight names {unknown}, and the classes are {classes}.")
    for label, factor in class_weight.items():
        require_number(f"class_weight[{label!r}]", factor, zero=True)
    return np.array([class_weight.get(label, 1.0) for label in classes], dtype=np.float64)


def _require_every_class(classes: np.ndarray, codes: np.ndarray, weight: np.ndarray, cause: str) -> None:
    empty = np.bincount(codes, weight) == 0
    if empty.any():
        raise InputError(
            f"The class {classes[empty].tolist()[0]!r} has no sample left: its {cause} is zero throughout."
        )
