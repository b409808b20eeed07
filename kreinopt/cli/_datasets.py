"""From the options about files and kernels to a dataset that is ready for a kernel or a method."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from kreinopt.cli._options import CacheOptions, FileOptions, KernelOptions, MatrixOptions
from kreinopt.cli._output import Progress
from kreinopt.errors import InputError
from kreinopt.io import ARRAY_FORMATS, Dataset, ReadOptions, format_of, kind_of_file
from kreinopt.model_selection import (
    KernelSettings,
    needs_degrees,
    require_labels,
    with_degrees,
    with_reeb_graphs,
)
from kreinopt.validation import require_number


def read_options(
    files: FileOptions, inputs: Sequence[Path], labels: Path | None, dissimilarity: bool = False
) -> ReadOptions:
    given = {name: value for name, value in asdict(files).items() if value is not None}
    formats = {format_of(path) for path in inputs if not path.is_dir() and not kind_of_file(path)}
    for name in ("delimiter", "header", "row_names"):
        _require_effect(
            f"--{name.replace('_', '-')}", name in given, formats - {*ARRAY_FORMATS}, "text matrices"
        )
    _require_effect("--key", files.key, formats & {".mat", ".npz"}, ".mat and .npz files")
    has_parts = any(format_of(path) != ".npy" for path in ([labels] if labels else inputs))
    _require_effect("--labels-key", files.labels_key, has_parts, "files with several columns or variables")
    if files.delimiter in ("tab", r"\t"):
        given["delimiter"] = "\t"
    if files.diagonal not in (None, "included"):
        try:
            given["diagonal"] = float(given["diagonal"])
        except ValueError:
            raise InputError(f"--diagonal takes a number or 'included', not {files.diagonal!r}.") from None
    return ReadOptions(**given, dissimilarity=dissimilarity)


def words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


def kernel_settings(matrices: MatrixOptions, kernels: KernelOptions) -> KernelSettings:
    return KernelSettings(
        dissimilarity=matrices.dissimilarity or matrices.squared,
        squared=matrices.squared,
        symmetrize=matrices.symmetrize,
        kind=kernels.kernel.value,
        max_lengths=_numbers("--max-length", kernels.max_length, int),
        node_sigmas=_numbers("--node-sigma", kernels.node_sigma, float),
        edge_sigmas=_numbers("--edge-sigma", kernels.edge_sigma, float),
        degrees=kernels.degrees,
        functions=words(kernels.functions),
    )


def one_kernel(matrices: MatrixOptions, kernels: KernelOptions) -> KernelSettings:
    """The settings of a command that tunes nothing."""
    settings = kernel_settings(matrices, kernels)
    if max(map(len, (settings.max_lengths, settings.node_sigmas, settings.edge_sigmas))) > 1:
        raise InputError("This command makes one matrix, so it takes one length and one width of each kind.")
    return settings


def _numbers(flag: str, text: str, kind: Callable[[str], Any]) -> list[Any]:
    try:
        values = [kind(word) for word in words(text)]
    except ValueError:
        raise InputError(f"{flag} takes {'whole ' * (kind is int)}numbers, not {text!r}.") from None
    for value in values:
        require_number(flag, value, zero=kind is int)
    return values


def require_applicable(settings: KernelSettings, dataset: Dataset) -> None:
    """Refuse an option that would have no effect on this input."""
    is_matrix, is_meshes = dataset.kind in ("matrix", "stack"), dataset.kind == "meshes"
    node_widths = is_meshes or dataset.attributes.node_attrs or needs_degrees(dataset, settings)
    uses: dict[str, tuple[object, object, str]] = {
        "--dissimilarity": (settings.dissimilarity, is_matrix, "matrices"),
        "--symmetrize": (settings.symmetrize, is_matrix, "matrices"),
        "--kernel": (settings.kind != "max", dataset.kind == "graphs", "graphs"),
        "--max-length": (settings.max_lengths, not is_matrix, "graphs and meshes"),
        "--node-sigma": (
            settings.node_sigmas,
            node_widths,
            "meshes, and graphs with continuous node attributes",
        ),
        "--edge-sigma": (
            settings.edge_sigmas,
            dataset.attributes.edge_attrs,
            "graphs with continuous edge attributes",
        ),
        "--no-degrees": (not settings.degrees, dataset.kind == "graphs", "graphs"),
        "--functions": (settings.functions, is_meshes, "meshes"),
    }
    for flag, use in uses.items():
        _require_effect(flag, *use)


def _require_effect(flag: str, is_given: object, applies: object, purpose: str) -> None:
    if is_given and not applies:
        raise InputError(f"{flag} has no effect on this input: it is for {purpose}.")


def cache_folder(caching: CacheOptions) -> Path | None:
    return None if caching.no_cache else caching.cache or user_cache_path("kreinopt") / "reeb-graphs"


def prepared(
    dataset: Dataset, settings: KernelSettings, caching: CacheOptions, progress: Progress
) -> Dataset:
    """The samples as their kernel takes them. Nothing here passes from one sample to another."""
    if dataset.kind == "meshes":
        return with_reeb_graphs(dataset, settings.functions, cache_folder(caching), progress)
    return with_degrees(dataset) if needs_degrees(dataset, settings) else dataset


def summary(dataset: Dataset) -> str:
    n = len(dataset)
    what = f"{n:,} {dataset.kind}" if dataset.kind in ("graphs", "meshes") else f"{n:,} samples"
    views = f" in {len(dataset.views)} matrices" if dataset.kind == "stack" else ""
    classes = "" if dataset.labels is None else f", {len(set(dataset.labels.tolist()))} classes"
    return what + views + classes


def compared_by(dataset: Dataset) -> str:
    """What the kernel between graphs reads."""
    names = asdict(dataset.attributes)
    return "; ".join(f"{kind} {', '.join(names[kind])}" for kind in names if names[kind]) or "structure alone"


def subset(dataset: Dataset, rows: np.ndarray) -> Dataset:
    """Some of a dataset's graphs or meshes. A matrix has no test part, so it is only ever taken whole."""
    if len(rows) == len(dataset):
        return dataset
    return replace(
        dataset,
        data=[dataset.data[row] for row in rows],
        names=dataset.names and tuple(dataset.names[row] for row in rows),
        labels=require_labels(dataset)[rows],
        split=None,
    )
