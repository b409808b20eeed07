"""Fitted transformers inside one another, as a model file holds them."""

from types import ModuleType
from typing import Any

from scipy import sparse
from sklearn.pipeline import Pipeline, make_pipeline

from kreinopt import kernels
from kreinopt.errors import InputError
from kreinopt.kernels.transforms import Arrays, Meta

# A file may name only the public transformers of these packages. A higher layer adds its own.
PACKAGES: list[ModuleType] = [kernels]
_CSR = ("data", "indices", "indptr")


def export_part(part: Any, key: str, arrays: Arrays) -> Meta:
    """Add the arrays of `part` to `arrays` under `key`, and return the rest of its state."""
    name = type(part).__name__
    if type(part) is Pipeline:
        return {"class": name, "state": export_parts(active_steps(part), key, arrays)}
    if _storable(name) is not type(part):
        advice = " Use View(kernel=..., standardize=True) as the kernel." if name == "StandardScaler" else ""
        raise InputError(f"A {name} cannot be stored: it is not one of kreinopt's transformers.{advice}")
    meta, own = part._export()
    arrays.update({f"{key}.{field}": array for field, array in own.items()})
    return {"class": name, "state": meta}


def restore_part(meta: Meta, key: str, arrays: Arrays) -> Any:
    if meta["class"] == "Pipeline":
        return make_pipeline(*restore_parts(meta["state"], key, arrays) or ["passthrough"])
    kind = _storable(meta["class"])
    if kind is None:
        raise InputError(f"The model file names an unknown transformer, {meta['class']!r}.")
    prefix = f"{key}."
    own = {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
    return kind._restore(meta["state"], own)


def export_parts(parts: list[Any], key: str, arrays: Arrays) -> list[Meta]:
    return [export_part(part, f"{key}.{k}", arrays) for k, part in enumerate(parts)]


def restore_parts(metas: list[Meta], key: str, arrays: Arrays) -> list[Any]:
    return [restore_part(meta, f"{key}.{k}", arrays) for k, meta in enumerate(metas)]


def active_steps(pipeline: Pipeline) -> list[Any]:
    return [step for _, step in pipeline.steps if step not in (None, "passthrough")]


def export_samples(samples: Any, key: str, arrays: Arrays) -> Meta:
    """The same for a table of features, dense or CSR."""
    if not sparse.issparse(samples):
        arrays[key] = samples
        return {"sparse": False}
    arrays.update({f"{key}.{name}": getattr(samples, name) for name in _CSR})
    return {"sparse": True, "shape": list(samples.shape)}


def restore_samples(meta: Meta, key: str, arrays: Arrays) -> Any:
    if not meta["sparse"]:
        return arrays[key]
    samples = sparse.csr_array(tuple(arrays[f"{key}.{name}"] for name in _CSR), shape=tuple(meta["shape"]))
    samples.check_format(full_check=True)  # SciPy's products check no bounds
    return samples


def _storable(name: str) -> Any:
    """The transformer of this name, or None."""
    kind = next((getattr(package, name) for package in PACKAGES if name in package.__all__), None)
    return kind if hasattr(kind, "_restore") else None
