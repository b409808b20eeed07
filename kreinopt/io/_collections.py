"""Folders and files of graphs or meshes."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from kreinopt.errors import DataWarning, InputError
from kreinopt.io._cla import model_key, read_cla
from kreinopt.io._files import format_of, reading, stem_of
from kreinopt.io._folders import Sample, by_class_lists, by_folder, collection, files_in
from kreinopt.io._labels import load_labels
from kreinopt.io._names import as_labels, is_label_word, listing
from kreinopt.io._records import MAX_BYTES, Dataset, GraphAttributes, Kind, Names, PathLike, ReadOptions
from kreinopt.io._tu import INDICATOR, read_tu
from kreinopt.io._xml_graphs import read_cxl, read_xml_graph
from kreinopt.shapes._read import is_mesh_file

_CLASS_LISTS = {"meshes": (".cla",), "graphs": (".cxl", ".xml")}
# A graph in memory takes tens of times the bytes of its file.
_XML_SHARE, _TU_SHARE = 32, 8


def kind_of_file(path: Path) -> Kind | None:
    return "meshes" if is_mesh_file(path) else "graphs" if format_of(path) in (".graphml", ".gxl") else None


def _attribute_kinds(items: list[dict[str, Any]], part: str) -> tuple[Names, Names]:
    """The discrete and the continuous attributes: real numbers are continuous, and all else is discrete."""
    discrete, continuous, partial = [], [], []
    for name in dict.fromkeys(name for item in items for name in item):
        values = [item.get(name) for item in items]
        if any(value is None for value in values):
            partial.append(name)
        elif any(np.asarray(v).dtype.kind == "f" for v in values) and not any(
            isinstance(v, str) for v in values
        ):
            continuous.append(name)
        else:
            discrete.append(name)
    if partial:
        message = f"some {part}s lack the attributes {listing(partial)}, so those are not used"
        warnings.warn(message, DataWarning, stacklevel=2)
    return tuple(discrete), tuple(continuous)


def _with_graphs(files: Dataset, options: ReadOptions, find_labels: bool) -> Dataset:
    graphs = [read_xml_graph(path, options.max_bytes // _XML_SHARE) for path in files.data]
    nodes = [attributes for graph in graphs for _, attributes in graph.nodes(data=True)]
    edges = [attributes for graph in graphs for *_, attributes in graph.edges(data=True)]
    attributes = GraphAttributes(*_attribute_kinds(nodes, "node"), *_attribute_kinds(edges, "edge"))
    labels = files.labels
    if find_labels and (labels is None or options.labels_key):
        keys = [options.labels_key] if options.labels_key else list(filter(is_label_word, graphs[0].graph))
        if len(keys) > 1:
            raise InputError(f"the graphs' labels may be {listing(keys)}; choose with the option labels_key")
        for key in keys:
            if bare := [
                path for path, graph in zip(files.data, graphs, strict=True) if key not in graph.graph
            ]:
                raise InputError(f"{bare[0]}: the graph has no attribute {key!r} for its label")
            labels = as_labels([graph.graph[key] for graph in graphs])
    return replace(files, data=graphs, labels=labels, attributes=attributes)


def _listed(kind: Kind, paths: list[Path], sources: list[Path], limit: int) -> Dataset | None:
    """The files that class lists name, or None if the sources turn out to list nothing."""
    lists: dict[Path, list[tuple[str, str]]] = {}
    parents: dict[str, str] = {}
    for source in sources:
        entries, more = read_cla(source, limit) if kind == "meshes" else (read_cxl(source, limit), {})
        lists |= {source: entries} if entries else {}
        parents |= more
    if not lists:
        return None
    stems = {stem_of(path).casefold() for path in paths}
    spelt_out = all(entry.casefold() in stems for entries in lists.values() for entry, _ in entries)
    samples = by_class_lists(lists, paths, str.casefold if spelt_out or kind == "graphs" else model_key)
    if len(samples) < len(paths):
        used = {sample.path for sample in samples}
        unlisted = listing(path.name for path in paths if path not in used)
        message = f"left out files that are not in {listing(source.name for source in lists)}: {unlisted}"
        warnings.warn(message, DataWarning, stacklevel=2)
    return replace(collection(kind, samples), parents=parents)


def _load_files(
    inputs: Sequence[Path], labels: Path | None, options: ReadOptions, training: bool
) -> tuple[Dataset, bool]:
    """The samples, and whether the labels file was used up as a class list."""
    found = {path: files_in(path) if path.is_dir() else [path] for path in inputs}
    files = [path for paths in found.values() for path in paths]
    where = ", ".join(map(str, inputs))
    if sets := [path for path in files if stem_of(path).lower().endswith(INDICATOR)]:
        if len(sets) > 1 or len(inputs) > 1:
            raise InputError(
                f"{where}: give the folder of one TU set alone: {listing(p.parent for p in sets)}"
            )
        return read_tu(sets[0], options.max_bytes // _TU_SHARE), False
    kinds = {kind for path in files if (kind := kind_of_file(path))}
    if len(kinds) != 1:
        raise InputError(
            f"{where}: it holds both graphs and meshes"
            if kinds
            else f"{where}: it holds no TU set, graphs (.graphml, .gxl) or meshes (.off, .obj, .ply, .stl)"
        )
    kind = kinds.pop()
    paths = [path for path in files if kind_of_file(path)]
    is_list = labels is not None and format_of(labels) in _CLASS_LISTS[kind]
    lists = [path for path in ([labels] if labels else files) if format_of(path) in _CLASS_LISTS[kind]]
    dataset = _listed(kind, paths, lists, options.max_bytes // _XML_SHARE) if training else None
    if dataset is None:
        if is_list:
            raise InputError(f"{labels}: it lists no files")
        samples = [Sample(path) for path in paths]
        if training:
            root = inputs[0] if len(inputs) == 1 and inputs[0].is_dir() else None
            samples = [
                sample
                for given, below in found.items()
                for sample in by_folder(root or given.parent, [path for path in below if kind_of_file(path)])
            ]
        with reading(where):
            dataset = collection(kind, [s._replace(label=None) for s in samples] if labels else samples)
    if kind == "graphs":
        dataset = _with_graphs(dataset, options, training and labels is None)
    return dataset, is_list


def load_collection(
    inputs: Sequence[Path], labels: Path | None, options: ReadOptions, *, training: bool
) -> Dataset:
    """Graphs, or the paths of meshes. For prediction, folders and class lists say nothing of classes."""
    dataset, labelled = _load_files(inputs, labels, options, training)
    if labels is None or labelled:
        return dataset
    _, values = load_labels(labels, dataset.names, len(dataset), options.labels_key, options.max_bytes)
    return replace(dataset, labels=values)


def read_graphs(
    path: PathLike,
    *,
    labels: PathLike | None = None,
    labels_key: str | None = None,
    max_bytes: int = MAX_BYTES,
) -> Dataset:
    """Read a TU folder, or a folder or file of GraphML or GXL, as undirected networkx graphs in `.data`.

    Classes come from `labels` (a labels file or a .cxl class list), or else from the folder: its TU labels,
    its class lists, a subfolder a class, or a graph attribute, which `labels_key` can name.
    """
    with reading(path):
        Path(path).stat()
    options = ReadOptions(labels_key=labels_key, max_bytes=max_bytes)
    dataset = load_collection([Path(path)], None if labels is None else Path(labels), options, training=True)
    if dataset.kind != "graphs":
        raise InputError(f"{path}: it holds meshes, which kreinopt.shapes reads")
    return dataset
