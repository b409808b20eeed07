"""Fitted transformers inside one another, as a model file holds them."""

from typing import Any

from kreinopt import kernels
from kreinopt.errors import InputError
from kreinopt.kernels._stacks import Arrays, Meta


def export_part(part: Any, key: str, arrays: Arrays) -> Meta:
    """Add the arrays of `part` to `arrays` under `key`, and return the rest of its state."""
    name = type(part).__name__
    if _storable(name) is not type(part):
        raise InputError(f"A {name} cannot be stored inside a view: it is not from kreinopt.kernels.")
    meta, own = part._export()
    arrays.update({f"{key}.{field}": array for field, array in own.items()})
    return {"class": name, "state": meta}


def restore_part(meta: Meta, key: str, arrays: Arrays) -> Any:
    kind = _storable(meta["class"])
    if kind is None:
        raise InputError(f"The model file names an unknown transformer, {meta['class']!r}.")
    prefix = f"{key}."
    own = {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
    return kind._restore(meta["state"], own)


def _storable(name: str) -> Any:
    """The transformer of this name, or None. A file may name no other class."""
    kind = getattr(kernels, name) if name in kernels.__all__ else None
    return kind if hasattr(kind, "_restore") else None
