"""Folders and files of graphs or meshes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from kreinopt.errors import InputError
from kreinopt.io._files import AmbiguityError, format_of, reading, stem_of
from kreinopt.io._names import as_labels, is_label_word, listing
from kreinopt.io._records import MAX_BYTES, Dataset, GraphAttributes, Kind, Names, PathLike, ReadOptions
from kreinopt.io.graphs._cla import model_key, read_cla
from kreinopt.io.graphs._folders import Sample, by_class_lists, by_folder, collection, files_in
from kreinopt.io.graphs._tu import INDICATOR, read_tu
from kreinopt.io.graphs._xml_graphs import read_cxl, read_xml_graph
from kreinopt.io.tables import with_labels
from kreinopt.shapes import is_mesh_file
from kreinopt.support import warn

_CLASS_LISTS = {"meshes": (".cla",), "graphs": (".cxl", ".xml")}
_UNREAD = {".3ds", ".dae", ".fbx", ".glb", ".gltf", ".vtk", ".wrl", ".dot", ".gexf", ".gml"}
# Whole numbers are labels, unless they have such a name or more values than there are chemical elements.
_MEASUREMENTS = {"x", "y", "z", "weight", "length", "distance"}
_REAL = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,2})?")
_MOST_LABELS = 120
_FEW_VALUES = 20  # so many may all differ by chance; more that do are identifiers
# A graph in memory takes tens of times the bytes of its file.
_XML_SHARE, _TU_SHARE = 32, 8


def kind_of_file(path: Path) -> Kind | None:
    return "meshes" if is_mesh_file(path) else "graphs" if format_of(path) in (".graphml", ".gxl") else None


def _is_continuous(name: str, values: list[Any]) -> bool:
    if any(isinstance(value, str | bool) for value in values):
        return False
    kinds = {np.asarray(value).dtype.kind for value in values}
    if "f" in kinds or any(isinstance(value, list | np.ndarray) for value in values):
        return kinds <= {"i", "f"}
    return kinds == {"i"} and (name.lower() in _MEASUREMENTS or len(set(values)) > _MOST_LABELS)


def _attribute_kinds(items: list[dict[str, Any]], part: str) -> tuple[Names, Names]:
    """The discrete and the continuous attributes. An identifier is neither: it would match nothing."""
    discrete: list[str] = []
    continuous: list[str] = []
    partial: list[str] = []
    unique: list[str] = []
    for name in dict.fromkeys(name for item in items for name in item if name.lower() not in ("id", "name")):
        values = [item.get(name) for item in items]
        if any(value is None for value in values):
            partial.append(name)
        elif _is_continuous(name, values):
            continuous.append(name)
        else:
            distinct = len(set(values))
            is_unique = distinct == len(values) > _FEW_VALUES or distinct > max(len(values) / 2, _MOST_LABELS)
            (unique if is_unique else discrete).append(name)
    for names, cause in (partial, f"some {part}s lack"), (unique, f"almost no two {part}s agree in"):
        if names:
            warn(f"{cause} the attributes {listing(names)}, so those are not used")
    return tuple(discrete), tuple(continuous)


def attributes_of(graphs: Sequence[Any]) -> GraphAttributes:
    nodes = [attributes for graph in graphs for _, attributes in graph.nodes(data=True)]
    edges = [attributes for graph in graphs for *_, attributes in graph.edges(data=True)]
    return GraphAttributes(*_attribute_kinds(nodes, "node"), *_attribute_kinds(edges, "edge"))


def _read_fractions(graphs: Sequence[Any], known: Mapping[str, Any] | None) -> dict[str, list[str]]:
    """Turn attributes that are real numbers in the guise of text into numbers: the `known` ones, or all."""
    parts = {
        "node": [attributes for graph in graphs for _, attributes in graph.nodes(data=True)],
        "edge": [attributes for graph in graphs for *_, attributes in graph.edges(data=True)],
    }
    found: dict[str, list[str]] = {}
    for part, items in parts.items():
        for name in dict.fromkeys(
            name for item in items for name in item if name.lower() not in ("id", "name")
        ):
            texts = [item[name] for item in items if name in item]
            if not all(isinstance(text, str) and _REAL.fullmatch(text) for text in texts):
                continue
            if "." in "".join(texts) if known is None else name in known.get(part, ()):
                found.setdefault(part, []).append(name)
                for item in items:
                    item.update({name: float(item[name])} if name in item else {})
        if known is None and part in found:
            warn(f"the attributes {listing(found[part])} are declared as text, but are read as real numbers")
    return found


def _with_graphs(files: Dataset, options: ReadOptions, training: bool, find_labels: bool) -> Dataset:
    graphs = [read_xml_graph(path, options.max_bytes // _XML_SHARE) for path in files.data]
    rules = _read_fractions(graphs, None if training else options.rules)
    if not training:  # the model knows which attributes it compares
        return replace(files, data=graphs)
    labels = files.labels
    if find_labels and (labels is None or options.labels_key):
        keys = [options.labels_key] if options.labels_key else list(filter(is_label_word, graphs[0].graph))
        if len(keys) > 1:
            raise AmbiguityError(f"the graphs' labels may be {listing(keys)}", "labels_key")
        for key in keys:
            if bare := [
                path for path, graph in zip(files.data, graphs, strict=True) if key not in graph.graph
            ]:
                raise InputError(f"{bare[0]}: the graph has no attribute {key!r} for its label")
            labels = as_labels([graph.graph[key] for graph in graphs])
    return replace(files, data=graphs, labels=labels, attributes=attributes_of(graphs), rules=(rules,))


def _listed(kind: Kind, samples: list[Sample], sources: list[Path], limit: int) -> Dataset | None:
    """The samples that class lists name, or None if the sources turn out to list nothing."""
    lists: dict[Path, list[tuple[str, str]]] = {}
    parents: dict[str, str] = {}
    for source in sources:
        entries, more = read_cla(source, limit) if kind == "meshes" else (read_cxl(source, limit), {})
        lists |= {source: entries} if entries else {}
        parents |= more
    if not lists:
        return None
    stems = {stem_of(sample.path).casefold() for sample in samples}
    spelt_out = all(entry.casefold() in stems for entries in lists.values() for entry, _ in entries)
    listed = by_class_lists(lists, samples, str.casefold if spelt_out or kind == "graphs" else model_key)
    used = {sample.path for sample in listed}
    listed = [sample for sample in listed if sample.label is not None]
    if not listed:
        raise InputError(f"every sample has two classes in {listing(source.name for source in lists)}")
    if len(used) < len(samples):
        unlisted = listing(sample.path.name for sample in samples if sample.path not in used)
        warn(f"left out files that are not in {listing(source.name for source in lists)}: {unlisted}")
    dataset = collection(kind, listed)
    if dataset.labels is not None and dataset.labels.dtype.kind == "i" and parents:
        dataset = replace(dataset, labels=dataset.labels.astype(str))  # as the parents spell them
    return replace(dataset, parents=parents)


def _kind_of(files: list[Path]) -> Kind:
    kinds = {kind for path in files if (kind := kind_of_file(path))}
    if not kinds:
        raise InputError("it holds no TU set, graphs (.graphml, .gxl) or meshes (.off, .obj, .ply, .stl)")
    if len(kinds) > 1:
        raise InputError("it holds both graphs and meshes")
    if unread := [path.name for path in files if format_of(path) in _UNREAD]:
        warn(f"left out files of formats that are not read: {listing(unread)}")
    return kinds.pop()


def _classified(
    kind: Kind, found: dict[Path, list[Path]], labels: Path | None, limit: int
) -> tuple[Dataset, bool]:
    """The files with their classes and split, and whether class lists gave those."""
    samples = []
    for given, below in found.items():
        # Of several folders, each may itself be a class or a split.
        root = given if len(found) == 1 and given.is_dir() else given.parent
        samples += by_folder(root, [path for path in below if kind_of_file(path)])
    beside = [path for below in found.values() for path in below]
    sources = beside if labels is None else files_in(labels) if labels.is_dir() else [labels]
    lists = [path for path in sources if format_of(path) in _CLASS_LISTS[kind]]
    if dataset := _listed(kind, samples, lists, limit):
        return dataset, True
    if labels and lists:
        raise InputError(f"{labels}: it lists no files")
    return collection(kind, [sample._replace(label=None) for sample in samples] if labels else samples), False


def _load_files(
    inputs: Sequence[Path], labels: Path | None, options: ReadOptions, training: bool
) -> tuple[Dataset, bool]:
    found = {path: files_in(path) if path.is_dir() else [path] for path in inputs}
    files = [path for paths in found.values() for path in paths]
    with reading(", ".join(map(str, inputs))):
        sets = [path for path in files if stem_of(path).lower().endswith(INDICATOR)]
        if sets and (len(sets) > 1 or len(inputs) > 1):
            raise InputError(
                f"give the folder of one TU set alone: {listing(path.parent.name for path in sets)}"
            )
        kind = "graphs" if sets else _kind_of(files)
    if sets:
        if others := [path.name for path in files if kind_of_file(path)]:
            warn(f"read the TU set in {sets[0].parent}, and left out {listing(others, 3)}")
        return read_tu(sets[0], options.max_bytes // _TU_SHARE), False
    if training or (labels and (labels.is_dir() or format_of(labels) in _CLASS_LISTS[kind])):
        dataset, listed = _classified(kind, found, labels, options.max_bytes // _XML_SHARE)
    else:
        dataset, listed = collection(kind, [Sample(path) for path in files if kind_of_file(path)]), False
    if kind == "graphs":
        dataset = _with_graphs(dataset, options, training, labels is None)
    return dataset, listed


def load_collection(
    inputs: Sequence[Path], labels: Path | None, options: ReadOptions, *, training: bool
) -> Dataset:
    """Graphs, or the paths of meshes. For prediction, only a class list given as `labels` counts."""
    dataset, labelled = _load_files(inputs, labels, options, training)
    return dataset if labelled else with_labels(dataset, labels, options)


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
