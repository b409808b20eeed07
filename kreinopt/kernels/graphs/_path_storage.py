"""The state of a fitted `BagOfPaths` as JSON values and plain arrays, and back."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from kreinopt.errors import InputError
from kreinopt.kernels.graphs._path_bags import Bags
from kreinopt.kernels.graphs._path_graphs import Encoding

_COLLECTIONS = {"list": list, "tuple": tuple, "frozenset": frozenset, "bytes": bytes}
_LAYOUT: dict[str, tuple[type, int]] = {
    "nodes": (np.float64, 2),
    "node_counts": (np.intp, 1),
    "edges": (np.float64, 2),
    "edge_counts": (np.intp, 1),
    "path_counts": (np.intp, 2),
    "steps": (np.int32, 1),
    "weights": (np.float64, 1),
}


def to_json(value: Any) -> Any:
    """A label, name or parameter, in a form from which `from_json` makes an equal one."""
    if isinstance(value, np.generic) and value.dtype.kind in "biufSU":
        value = value.item()
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real) and float(value) == value:
        return float(value) if np.isfinite(float(value)) else {"float": repr(float(value))}
    for tag, collection in _COLLECTIONS.items():
        if isinstance(value, collection):
            return {tag: [to_json(item) for item in value]}
    raise InputError(
        f"{value!r}, a {type(value).__name__}, cannot be stored in a model file. Labels and attribute names "
        "must be text, numbers, None or tuples of those."
    )


def from_json(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    return float(content) if tag == "float" else _COLLECTIONS[tag](map(from_json, content))


def export_encoding(encoding: Encoding) -> Any:
    return to_json([encoding.labels, encoding.attrs, list(encoding.codes), encoding.sizes, encoding.units])


def restore_encoding(stored: Any, rows: np.ndarray) -> Encoding:
    labels, attrs, seen, sizes, units = from_json(stored)
    encoding = Encoding(labels, attrs, {label: code for code, label in enumerate(seen)}, sizes, units)
    if sizes is None:
        _require(len(rows) == 0 and units is None, "the attributes' lengths are missing")
    else:
        _require(
            len(sizes) == len(attrs) and all(isinstance(size, int) and size > 0 for size in sizes),
            "the attributes' lengths do not fit their names",
        )
    _require(rows.shape[1] == encoding.n_columns, "the attributes' lengths do not fit their columns")
    _require(
        units is None or (len(units) == sum(sizes) and all(0 < unit < np.inf for unit in units)),
        "the widths' units do not fit the columns",
    )
    _require(
        len(encoding.codes) == len(seen) and (not labels or np.isin(rows[:, 0], np.arange(len(seen))).all()),
        "the labels do not fit their codes",
    )
    return encoding


def restore_bags(arrays: dict[str, np.ndarray]) -> Bags:
    """The compiled loops check no bounds, so every count and row number is checked here."""
    for name, (dtype, ndim) in _LAYOUT.items():
        array = arrays[name]
        _require(array.dtype == dtype and array.ndim == ndim, f"{name} has the wrong type or shape")
        _require(np.isfinite(array).all(), f"{name} is not finite")
    bags = Bags(**{name: np.array(arrays[name]) for name in _LAYOUT})
    _require(
        len(bags.path_counts) > 0 and bags.path_counts.shape[1] == len(bags.edge_counts) == bags.n_graphs,
        "the counts are for different numbers of graphs",
    )
    for name, counts in (
        ("nodes", bags.node_counts),
        ("edges", bags.edge_counts),
        ("weights", bags.path_counts),
        ("steps", bags.step_counts),
    ):
        size = len(arrays[name])
        _require(
            ((counts >= 0) & (counts <= size)).all() and counts.sum() == size, f"{name} has the wrong length"
        )
    _require((bags.path_counts[0] > 0).all() and (bags.weights >= 1).all(), "a bag is empty")
    end = 0
    for length, counts in enumerate(bags.path_counts):
        start, end = end, end + counts.sum() * (2 * length + 1)
        steps = bags.steps[start:end].reshape(-1, 2 * length + 1)
        for rows, available in ((steps[:, ::2], bags.node_counts), (steps[:, 1::2], bags.edge_counts)):
            inside = (rows >= 0) & (rows < np.repeat(available, counts)[:, None])
            _require(inside.all(), "a path leaves its graph")
    return bags


def _require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)
