"""GraphML and GXL files, and the class lists (.cxl) of GXL collections. No XML entity is expanded."""

from pathlib import Path, PureWindowsPath
from typing import Any
from xml.etree.ElementTree import Element, ParseError, tostring

import networkx as nx
from defusedxml import DefusedXmlException, ElementTree

from kreinopt.errors import InputError
from kreinopt.io._files import format_of, open_bytes, reading, stem_of
from kreinopt.support import warn

_GXL_TYPES = {"int": int, "integer": int, "float": float, "double": float}


def _root(path: Path, limit: int) -> Element:
    with reading(path, ParseError, ValueError, LookupError), open_bytes(path, limit) as file:
        try:
            return ElementTree.parse(file).getroot()
        except DefusedXmlException:
            raise InputError("it declares XML entities, which are not expanded") from None


def _gxl_value(element: Element) -> Any:
    kind, text = element.tag.rpartition("}")[2].lower(), (element.text or "").strip()
    if kind in ("seq", "tup"):
        return tuple(map(_gxl_value, element))
    return text.lower() == "true" if kind == "bool" else _GXL_TYPES.get(kind, str)(text)


def _gxl_attributes(element: Element) -> dict[str, Any]:
    return {attr.attrib["name"]: _gxl_value(attr[-1]) for attr in element.iterfind("{*}attr")}


def _gxl_graph(element: Element) -> nx.Graph:
    graph = nx.MultiDiGraph() if element.get("edgemode") == "directed" else nx.MultiGraph()
    graph.graph.update(_gxl_attributes(element))
    graph.add_nodes_from((node.attrib["id"], _gxl_attributes(node)) for node in element.iterfind("{*}node"))
    edges = element.iterfind("{*}edge")
    graph.add_edges_from((edge.attrib["from"], edge.attrib["to"], _gxl_attributes(edge)) for edge in edges)
    return graph


def _graphml_graph(root: Element) -> nx.Graph:
    graph = nx.parse_graphml(tostring(root, encoding="unicode"), force_multigraph=True)
    node_default, edge_default = graph.graph.pop("node_default", {}), graph.graph.pop("edge_default", {})
    for _, attributes in graph.nodes(data=True):
        attributes.update(node_default | attributes)
    for *_, attributes in graph.edges(data=True):
        attributes.update(edge_default | attributes)
    return graph


def _simple(graph: nx.Graph) -> nx.Graph:
    """Undirected, with one edge for a pair that is listed both ways. Edges that differ cannot be merged."""
    if graph.is_directed() and not all(graph.has_edge(v, u) for u, v in graph.edges()):
        warn("directed graphs are read as undirected ones")
    simple = nx.Graph()
    simple.graph.update(graph.graph)
    simple.add_nodes_from(graph.nodes(data=True))
    for u, v, attributes in graph.edges(data=True):
        if simple.has_edge(u, v) and simple.edges[u, v] != attributes:
            raise InputError(f"the nodes {u!r} and {v!r} are joined by several edges that differ")
        simple.add_edges_from([(u, v, attributes)])
    return simple


def read_xml_graph(path: Path, limit: int) -> nx.Graph:
    root = _root(path, limit)
    with reading(path, ValueError, LookupError, TypeError, RecursionError, nx.NetworkXError):
        elements = root.findall("{*}graph")
        if len(elements) != 1:
            raise InputError(f"it holds {len(elements)} graphs, and a file must hold one")
        ids = [node.get("id") for node in elements[0].iterfind(".//{*}node")]
        if len(set(ids)) < len(ids):
            raise InputError(f"the node {next(i for i in ids if ids.count(i) > 1)!r} is declared twice")
        graph = _gxl_graph(elements[0]) if format_of(path) == ".gxl" else _graphml_graph(root)
        if unknown := set(graph).difference(ids):
            raise InputError(f"an edge ends at the node {min(unknown)!r}, which is not declared")
        return _simple(graph)


def read_cxl(path: Path, limit: int) -> list[tuple[str, str]]:
    """The stem of each listed file, with its class."""
    listed = [element.attrib for element in _root(path, limit).iter() if "file" in element.attrib]
    if unlabelled := [entry["file"] for entry in listed if not entry.get("class")]:
        raise InputError(f"{path}: {unlabelled[0]!r} has no class")
    return [(stem_of(Path(PureWindowsPath(entry["file"]).name)), entry["class"]) for entry in listed]
