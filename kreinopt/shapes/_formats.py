"""The bytes of a mesh file to vertices and polygons. Every fault is a ValueError that says where it is.

trimesh decodes STL. The formats that hold polygons are parsed here, because trimesh fans out concave
polygons, refuses files that mix polygon sizes, and drops the faces of a damaged file without a word.
"""

import io
import re
import struct
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np


class Polygons(NamedTuple):
    vertices: np.ndarray
    corners: np.ndarray  # the vertex numbers, from 0, of one polygon after another
    sizes: np.ndarray
    n_curves: int = 0  # lines and points, which have no surface


def _polygons(vertices: Any, faces: np.ndarray | Sequence[Sequence[Any]], n_curves: int = 0) -> Polygons:
    if isinstance(faces, np.ndarray):
        corners, sizes = faces.ravel().astype(np.int64), np.full(len(faces), faces.shape[1])
    else:
        corners = np.array(list(chain.from_iterable(faces)), dtype=np.int64)
        sizes = np.array([len(face) for face in faces], dtype=np.int64)
    return Polygons(np.array(vertices, dtype=float).reshape(-1, 3), corners, sizes, n_curves)


def _text(data: bytes) -> str:
    # Only names and comments may be other than ASCII, and neither is used.
    return data.decode("utf-8-sig", errors="replace")


def _rows(text: str) -> list[tuple[int, str]]:
    """Line number and content of the lines that hold more than a comment."""
    lines = (line.partition("#")[0].strip() for line in io.StringIO(text, newline=None))
    return [(number, line) for number, line in enumerate(lines, 1) if line]


def _bad_line(number: int, line: str, expected: str) -> ValueError:
    return ValueError(f"line {number} should be {expected} but reads {line[:60]!r}")


def _point(words: list[str]) -> tuple[float, float, float]:
    return float(words[0]), float(words[1]), float(words[2])


def parse_off(data: bytes) -> Polygons:
    rows = _rows(_text(data))
    header = re.match(r"(?:ST)?C?N?OFF\s*(.*)", rows[0][1], re.IGNORECASE) if rows else None
    if header:  # The counts may follow on the same line, even with no space.
        rows[:1] = [(rows[0][0], header[1])] if header[1] else []
    if not rows:
        raise ValueError("it ends before the numbers of vertices and faces")
    counts = re.fullmatch(r"(\d+)\s+(\d+)(\s+\d+)?", rows[0][1])
    if not counts:
        raise _bad_line(*rows[0], "the numbers of vertices, faces and edges")
    n_vertices, n_faces, body = int(counts[1]), int(counts[2]), rows[1:]
    if len(body) != n_vertices + n_faces:
        cause = "it is truncated" if len(body) < n_vertices + n_faces else "it is longer than it says"
        raise ValueError(
            f"{cause}: the header promises {n_vertices} vertices and {n_faces} faces, "
            f"and {len(body)} lines follow"
        )
    vertices, faces = [], []
    for row, (number, line) in enumerate(body):
        words = line.split()
        try:
            if row < n_vertices:
                vertices.append(_point(words))
            else:
                faces.append([int(words[k + 1]) for k in range(int(words[0]))])
        except (ValueError, IndexError):
            raise _bad_line(number, line, "a vertex" if row < n_vertices else "a whole face") from None
    return _polygons(vertices, faces)


def parse_obj(data: bytes) -> Polygons:
    vertices: list[tuple[float, float, float]] = []
    faces, n_curves = [], 0
    for number, line in _rows(re.sub(r"\\\r?\n(?=[ \t]*[-+.\d])", " ", _text(data))):
        keyword, *words = line.split()
        try:
            if keyword == "v":
                vertices.append(_point(words))
            elif keyword == "f":
                face = [int(word.partition("/")[0]) for word in words]
                if len(face) < 3 or 0 in face:
                    raise IndexError
                faces.append([k - 1 if k > 0 else len(vertices) + k for k in face])
        except (ValueError, IndexError):
            expected = "a vertex" if keyword == "v" else "a face of three or more vertices, counted from 1"
            raise _bad_line(number, line, expected) from None
        if keyword == "surf":
            raise ValueError(f"line {number} starts a free-form surface; export the model as polygons")
        n_curves += keyword in ("l", "p", "curv")
    return _polygons(vertices, faces, n_curves)


def parse_stl(data: bytes) -> Polygons:
    from trimesh.exchange import stl

    promised = int.from_bytes(data[80:84], "little")
    if len(data) == 84 + 50 * promised:
        loaded = stl.load_stl_binary(io.BytesIO(bytes(80) + data[80:]))
    elif b"\0" in data:
        raise ValueError(
            f"it is truncated or damaged: {promised} triangles take {84 + 50 * promised} bytes, "
            f"not {len(data)}"
        )
    else:
        text = _text(data).lower()
        if not text.rstrip().rpartition("\n")[2].lstrip().startswith("endsolid"):
            raise ValueError("it is truncated or not STL: its last line is not 'endsolid'")
        # trimesh would take a solid's name for keywords, so it sees the vertices alone.
        corners = re.findall(r"^[ \t]*(vertex\s.*)", text, re.MULTILINE)
        promised = len(re.findall(r"^[ \t]*facet\b", text, re.MULTILINE))
        loaded = stl.load_stl_ascii(io.BytesIO("\n".join(["solid", *corners, "endsolid"]).encode()))
    vertices = loaded.get("vertices", np.empty((0, 3)))
    if len(vertices) != 3 * promised:
        raise ValueError(f"its {promised} facets have {len(vertices)} vertices, not three each")
    return _polygons(vertices, np.arange(len(vertices)).reshape(-1, 3))


_PLY_TYPES = {
    name: code
    for code, names in zip(
        "bBhHiIqQfd",
        "char int8,uchar uint8,short int16,ushort uint16,int int32,uint uint32,"  # noqa: SIM905
        "int64,uint64,float float32,double float64".split(","),
        strict=True,
    )
    for name in names.split()
}
_PLY_BYTE_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}


class _Property(NamedTuple):
    name: str
    code: str
    length_code: str  # empty unless the property is a list


def _ply_header(header: str) -> tuple[str, list[tuple[str, int, list[_Property]]]]:
    order = ""
    elements: list[tuple[str, int, list[_Property]]] = []
    for number, line in _rows(header):
        try:
            match line.split():
                case ["format", encoding, *_]:
                    order = _PLY_BYTE_ORDERS[encoding]
                case ["element", name, count]:
                    elements.append((name, int(np.uint32(count)), []))
                case ["property", "list", length, kind, name]:
                    elements[-1][2].append(_Property(name, _PLY_TYPES[kind], _PLY_TYPES[length]))
                case ["property", kind, name]:
                    elements[-1][2].append(_Property(name, _PLY_TYPES[kind], ""))
        except (LookupError, ValueError, OverflowError):
            raise _bad_line(number, line, "part of a PLY header") from None
    return order, elements


class _PlyBody:
    """Reads a PLY file's elements in turn. Text becomes a run of doubles, so both encodings read alike."""

    def __init__(self, data: bytes, order: str) -> None:
        self.order, self.position = order, 0
        self.data = data if order else np.array(data.split(), dtype=float).tobytes()

    def _format(self, code: str, count: int) -> str:
        return f"{self.order}{count}{code}" if self.order else f"={count}d"

    def _take(self, code: str, count: int = 1) -> tuple[Any, ...]:
        layout = self._format(code, count)
        values = struct.unpack_from(layout, self.data, self.position)
        self.position += struct.calcsize(layout)
        return values

    def _row(self, properties: list[_Property]) -> list[tuple[Any, ...]]:
        return [
            self._take(p.code, int(self._take(p.length_code)[0]) if p.length_code else 1) for p in properties
        ]

    def element(self, count: int, properties: list[_Property]) -> dict[str, Any]:
        start = self.position
        widths = [len(values) for values in self._row(properties)]
        fields = []
        for k, (p, width) in enumerate(zip(properties, widths, strict=True)):
            for name, code, size in ((f"n{k}", p.length_code, 1), (f"v{k}", p.code, width)):
                if code:
                    fields.append((name, self.order + code if self.order else "d", (size,)))
        # Rows are nearly always as long as the first, and then need no loop.
        record = np.dtype(fields)
        self.position = start + count * record.itemsize
        if self.position <= len(self.data):
            table = np.frombuffer(self.data, record, count, start)
            if all((table[f"n{k}"] == widths[k]).all() for k, p in enumerate(properties) if p.length_code):
                return {p.name: table[f"v{k}"] for k, p in enumerate(properties)}
        self.position = start
        rows = [self._row(properties) for _ in range(count)]
        return {p.name: [row[k] for row in rows] for k, p in enumerate(properties)}


def parse_ply(data: bytes) -> Polygons:
    end = re.search(rb"^end_header[ \t]*\r?\n", data, re.MULTILINE)
    header = _text(data[: end.start()]) if end else ""
    if not end or not header.lstrip().lower().startswith("ply"):
        raise ValueError("it is truncated or not PLY: it has no header from 'ply' to 'end_header'")
    order, elements = _ply_header(header)
    body, tables = _PlyBody(data[end.end() :], order), {}
    for name, count, properties in elements:
        try:
            tables[name] = body.element(count, properties) if count and properties else {}
        except struct.error:
            raise ValueError(f"it is truncated: the header promises {count} of {name!r}") from None
    if body.data[body.position :].strip():
        raise ValueError("it is longer than its header says")
    if tables.get("tristrips"):
        raise ValueError("it holds triangle strips; export the model as polygons")
    vertex, face = tables.get("vertex", {}), tables.get("face", {})
    if not {"x", "y", "z"} <= vertex.keys():
        raise ValueError("it has no vertices with x, y and z")
    faces = face.get("vertex_indices", face.get("vertex_index", []))
    n_curves = sum(count for name, count, _ in elements if name == "edge")
    with np.errstate(invalid="ignore"):  # A NaN index becomes one that is out of range.
        return _polygons(np.hstack([vertex[axis] for axis in "xyz"]), faces, n_curves)


PARSERS: dict[str, Callable[[bytes], Polygons]] = {
    ".off": parse_off,
    ".obj": parse_obj,
    ".ply": parse_ply,
    ".stl": parse_stl,
}
