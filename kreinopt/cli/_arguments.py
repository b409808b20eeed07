"""From the text of options to the arguments of the library's functions."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from kreinopt import formulations, io, model_selection, support, validation
from kreinopt.cli._options import CacheOptions, DataOptions, FileOptions, KernelOptions, MethodOptions
from kreinopt.errors import InputError, about

Arguments = dict[str, Any]


def _given(options: Any, group: Any) -> Arguments:
    """Those of the group's options that differ from their defaults."""
    return {f.name: value for f in fields(group) if (value := getattr(options, f.name)) != f.default}


def _words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


def reading(files: FileOptions, inputs: Sequence[Path], labels: Path | None) -> Arguments:
    given = _given(files, FileOptions)
    formats = {io.format_of(path) for path in inputs if not io.format_for(path)}
    is_text = bool(formats - {*io.ARRAY_FORMATS}) or any(map(io.kind_of_objects, inputs))
    is_pairwise = bool(formats) and files.kind in (None, "pairs")
    has_parts = any(io.format_of(path) != ".npy" for path in ([labels] if labels else inputs))
    uses = {
        **dict.fromkeys(("delimiter", "header", "row_names"), (is_text, "text matrices and tables")),
        **dict.fromkeys(
            ("format", "absent", "repeated", "one_way", "directions"), (is_pairwise, "matrices and pairs")
        ),
        "key": (is_text or bool(formats - {".npy"}), ".mat and .npz files, and tables with several columns"),
        "labels_key": (has_parts, "files with several columns or variables"),
    }
    for name, (applies, purpose) in uses.items():
        if name in given and not applies:
            raise InputError(f"--{name.replace('_', '-')} has no effect on this input: it is for {purpose}.")
    if files.delimiter in ("tab", r"\t"):
        given["delimiter"] = "\t"
    for name, word in (("diagonal", "included"), ("absent", "error")):
        try:
            given |= {name: float(given[name])} if given.get(name, word) != word else {}
        except ValueError:
            raise InputError(f"--{name} takes a number or {word!r}, not {given[name]!r}.") from None
    return given


def dataset(source: DataOptions) -> Any:
    layout, distances = reading(source, source.inputs, source.labels), source.dissimilarity or source.squared
    return io.read_dataset(source.inputs, labels=source.labels, dissimilarity=distances, **layout)


def cache(caching: CacheOptions) -> Path | None:
    return None if caching.no_cache else caching.cache or user_cache_path("kreinopt") / "reeb-graphs"


def kernel(kernels: KernelOptions, source: DataOptions | None = None) -> Arguments:
    given: Arguments = _given(kernels, KernelOptions) | {"cache": cache(kernels)}
    given |= {
        name: True for name in ("dissimilarity", "squared", "symmetrize") if getattr(source, name, False)
    }
    given.pop("no_cache", None)
    for name, kind in {"max_length": int, "node_sigma": float, "edge_sigma": float}.items():
        if name in given:
            given[name] = _numbers("--" + name.replace("_", "-"), given[name], kind)
    return given | ({"functions": _words(kernels.functions)} if kernels.functions else {})


def _numbers(flag: str, text: str, kind: Callable[[str], Any]) -> list[Any]:
    try:
        values = [kind(word) for word in _words(text)]
    except ValueError:
        raise InputError(f"{flag} takes {'whole ' * (kind is int)}numbers, not {text!r}.") from None
    for value in values:
        validation.require_number(flag, value, zero=kind is int)
    return values


def training(source: DataOptions, options: MethodOptions, kernels: KernelOptions) -> tuple[Any, Arguments]:
    """The dataset, and the arguments about methods and kernels."""
    given = _given(options, MethodOptions) | kernel(kernels, source)
    given["method"] = [
        model_selection.method_of(name) for text in options.method or () for name in _words(text)
    ]
    given["method"] += map(_formulation, given.pop("formulation", ()))
    pairs = _pairs("--set", "NAME=VALUES", given.pop("values", ()))
    given["params"] = {name: _values(text) for name, text in pairs.items()}
    samples, given["data"] = dataset(source), {}
    for name, path in _pairs("--data", "NAME=FILE", options.data).items():
        with about(f"--data {name}"):
            layout = io.ReadOptions(**reading(source, source.inputs, source.labels))
            given["data"][name] = io.read_column(Path(path), name, samples, layout)
    return samples, given


def method_files(options: MethodOptions) -> list[Path]:
    """The files that --formulation and --data name."""
    code = [support.split_reference(text)[0] for text in options.formulation or ()]
    return list(map(Path, [*code, *_pairs("--data", "NAME=FILE", options.data).values()]))


def _formulation(text: str) -> Any:
    kind = support.load_named(text, base=formulations.Formulation)
    try:
        return kind()
    except TypeError as error:
        raise InputError(f"{text}: every field of {kind.__name__} needs a default: {error}") from error


def _pairs(flag: str, form: str, texts: Sequence[str] | None) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts or ():
        name, _, value = map(str.strip, text.partition("="))
        if not (name and value):
            raise InputError(f"{flag} takes {form}, not {text!r}.")
        if name in pairs:
            raise InputError(f"{flag} gives {name} twice.")
        pairs[name] = value
    return pairs


def _values(text: str) -> list[Any]:
    """Python literals, or else words, between commas."""
    try:
        return ast.literal_eval(f"[{text}]")
    except (ValueError, SyntaxError, TypeError):
        if "," in text:
            return [value for word in _words(text) for value in _values(word)]
        return [{"true": True, "false": False, "none": None}.get(text.lower(), text)]
