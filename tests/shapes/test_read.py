import gzip
import struct

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from kreinopt.errors import DataWarning, InputError
from kreinopt.shapes import read_mesh

# A prism of height 1 over an L of area 3: concave hexagons, quadrilaterals and triangles.
OUTLINE = [(2, 1), (1, 1), (1, 2), (0, 2), (0, 0), (2, 0)]
POINTS = np.array([(x, y, z) for z in (0, 1) for x, y in OUTLINE], dtype=float)
WALLS = [[k, (k + 1) % 6, (k + 1) % 6 + 6, k + 6] for k in range(1, 6)]
POLYGONS = [[5, 4, 3, 2, 1, 0], [6, 7, 8, 9, 10, 11], *WALLS, [0, 1, 7], [0, 7, 6]]
HALVED = [WALLS[3][:3], [*WALLS[3][2:], WALLS[3][0]]]


def line(*items):
    return " ".join(map(str, items)) + "\n"


def off(header="OFF\n12 9 0\n", points=POINTS, polygons=POLYGONS, colour=()):
    rows = [line(*p, *colour) for p in points] + [line(len(f), *f, *colour) for f in polygons]
    return (header + "".join(rows)).encode()


def obj(corner="{}", points=POINTS, polygons=POLYGONS):
    rows = ["mtllib absent.mtl\n", *(line("v", *p) for p in points), "vt 0 0\nvn 0 0 1\n" * 9]
    for k, face in enumerate(polygons, 1):
        rows += [f"o part{k}\nusemtl m{k}\n", line("f", *(corner.format(v + 1, k) for v in face))]
    return "".join(rows).encode()


def ply(encoding="ascii", points=POINTS, polygons=POLYGONS):
    header = (
        f"ply\nformat {encoding} 1.0\ncomment café\nelement vertex 12\n"
        "property double x\nproperty double y\nproperty double z\nproperty uchar red\n"
        f"element face {len(polygons)}\nproperty list uchar int vertex_indices\n"
        "property uchar red\nend_header\n"
    )
    if encoding == "ascii":
        return off(header, points, polygons, colour=[255])
    order = "<" if "little" in encoding else ">"
    rows = [struct.pack(f"{order}3dB", *p, 255) for p in points]
    rows += [struct.pack(f"{order}B{len(f)}iB", len(f), *f, 255) for f in polygons]
    return header.encode() + b"".join(rows)


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def assert_prism(mesh, unit=1.0):
    assert (len(mesh.vertices), len(mesh.faces)) == (12, 20)
    plain = trimesh.Trimesh(mesh.vertices / unit, mesh.faces, process=False)
    assert plain.is_watertight
    assert (plain.area, plain.volume) == pytest.approx((14, 3))


PRISMS = {
    "plain.off": off(),
    "glued.off": off("OFF12 9 0\n"),
    "comments.off": off("# made by hand\nOFF\n\n12 9 # counts\n"),
    "colours.off": off("COFF\n12 9 0\n", colour=[255, 0, 0, 255]),
    "windows.OFF": b"\xef\xbb\xbf" + off().replace(b"\n", b"\r\n"),
    "parts.obj": obj(),
    "normals.obj": obj("{}//{}"),
    "texture.obj": obj("{0}/{1}/{1}"),
    "relative.obj": obj(polygons=[[v - 13 for v in face] for face in POLYGONS]),
    "latin1.obj": b"# caf\xe9\n" + obj(),
    "ascii.ply": ply(),
    "windows.ply": ply().replace(b"\n", b"\r\n"),
    "little.ply": ply("binary_little_endian"),
    "big.ply": ply("binary_big_endian"),
    "some_colours.off": off().replace(b"3 0 1 7", b"3 0 1 7 255 0 0"),
    "tabs.obj": obj().replace(b" ", b"\t"),
    "some_colours.obj": obj().replace(b"v 2.0 1.0 0.0", b"v 2.0 1.0 0.0 1 0 0"),
    "relative_parts.obj": "".join(
        "".join(line("v", *POINTS[v]) for v in face) + line("f", *range(-len(face), 0)) for face in POLYGONS
    ),
    # The first face has the mean size, so the file is as long as one of quadrilaterals alone.
    "even_length.ply": ply(
        "binary_little_endian", polygons=[*WALLS[:3], *POLYGONS[:2], *POLYGONS[-2:], *HALVED, WALLS[4]]
    ),
    "packed.off.gz": gzip.compress(off()),
    "packed.ply.GZ": gzip.compress(ply("binary_little_endian")),
}


@pytest.mark.parametrize("name", PRISMS)
def test_every_spelling_gives_the_same_surface(save, name):
    assert_prism(read_mesh(save(name, PRISMS[name])))


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
@pytest.mark.parametrize("kind", ["stl", "stl_ascii", "ply"])
def test_any_unit_in_files_that_trimesh_writes(save, kind, unit):
    mesh = read_mesh(save("a.off", off(points=POINTS * unit)))
    assert_prism(mesh, unit)
    assert_prism(read_mesh(save(f"b.{kind[:3]}", mesh.export(file_type=kind))), unit)


@pytest.mark.parametrize("encoding", ["ascii", "binary_big_endian"])
def test_concave_polygons_of_one_size_stay_whole(save, encoding):
    assert read_mesh(save("lids.ply", ply(encoding, polygons=POLYGONS[:2]))).area == pytest.approx(6)


def test_a_binary_stl_may_begin_with_solid(save):
    content = read_mesh(save("a.off", off())).export(file_type="stl")
    assert_prism(read_mesh(save("a.stl", b"solid" + content[5:])))


@given(st.lists(st.floats(0.1, 1), min_size=4, max_size=15))
def test_a_concave_polygon_keeps_its_area(tmp_path_factory, radii):
    star = radii * np.exp(2j * np.pi * np.arange(len(radii)) / len(radii))
    path = tmp_path_factory.mktemp("star") / "star.obj"
    path.write_bytes(obj(points=[(z.real, 0, z.imag) for z in star], polygons=[range(len(star))]))
    shoelace = (star.conj() * np.roll(star, -1)).imag.sum() / 2
    assert read_mesh(path).area == pytest.approx(shoelace)


WITH_NAN = np.where(np.arange(12)[:, None] == 3, np.nan, POINTS)
OUT_OF_RANGE = [*POLYGONS[:-1], [0, 7, 12]]
STL, ASCII_STL = (trimesh.creation.box().export(file_type=kind) for kind in ("stl", "stl_ascii"))
DAMAGED = {
    "cut.off": (off()[:-20], "truncated"),
    "cut_in_a_face.off": (off()[:-3], "line 23 should be a whole face"),
    "cut.obj": (obj()[:-3], "three or more vertices"),
    "cut.ply": (ply()[:-20], "truncated"),
    "cut_binary.ply": (ply("binary_little_endian")[:-5], "truncated"),
    "cut.stl": (STL[:-5], "truncated"),
    "cut_ascii.stl": (ASCII_STL[:500], "truncated"),
    "cut.off.gz": (gzip.compress(off())[:-12], "truncated"),
    "cut_in_a_face.ply": (ply()[:-7], "truncated.*line 33 should be a whole face"),
    "cut_before_faces.ply": (
        ply("binary_big_endian", polygons=[]).replace(b"face 0", b"face 9"),
        "truncated",
    ),
    "word.off": (off().replace(b"2.0", b"2,0", 1), "line 3 should be a whole vertex"),
    "word.obj": (obj().replace(b"2.0", b"2,0", 1), "line 2 should be a vertex"),
    "zero.obj": (obj() + b"f 0 1 2\n", "none before the first"),
    "fraction.off": (off(polygons=[*POLYGONS[:-1], [0, 7, 6.5]]), "face 8 has the vertex index 6.5"),
    "long.off": (off("OFF\n12 8 0\n"), "longer than it says"),
    "huge.ply": (ply().replace(b"face 9", b"face 4000000000"), "truncated"),
    "nan.off": (off(points=WITH_NAN), "vertex 3 is not finite"),
    "nan.obj": (obj(points=WITH_NAN), "vertex 4 is not finite"),
    "nan.ply": (ply("binary_big_endian", points=WITH_NAN), "vertex 3 is not finite"),
    "nan.stl": (ASCII_STL.replace("vertex -0.5", "vertex nan", 1), "vertex 0 is not finite"),
    "word.stl": (ASCII_STL.replace("vertex -0.5", "vertex left", 1), ""),
    "index.off": (off(polygons=OUT_OF_RANGE), "face 8 has the vertex index 12"),
    "index.obj": (obj(polygons=OUT_OF_RANGE), "face 9 has the vertex index 13"),
    "index.ply": (ply(polygons=OUT_OF_RANGE), "face 8 has the vertex index 12"),
    "negative.off": (off(polygons=[*POLYGONS[:-1], [0, 7, -1]]), "out of range"),
    "cloud.obj": (obj(polygons=[]), "no faces"),
    "point.off": (off(points=POINTS * 0), "area"),
    "empty.stl": (b"", "empty"),
    "page.off": (b"<html>Not found</html>", "line 1"),
    "mesh.3ds": (off(), "name ends in"),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_a_damaged_file_is_refused_by_name(save, name):
    content, cause = DAMAGED[name]
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_mesh(save(name, content))


def test_a_missing_file_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match=r"absent\.off: No such file"):
        read_mesh(tmp_path / "absent.off")


def test_the_limit_is_on_the_unpacked_size(save):
    path = save("padded.off.gz", gzip.compress(off() + b"\n" * 100_000))
    with pytest.raises(InputError, match="limit of 10,000 bytes"):
        read_mesh(path, max_bytes=10_000)


def test_what_adds_no_surface_is_left_out_aloud(save):
    content = obj(points=[*POINTS, (9, 9, 9)], polygons=[*POLYGONS, [0, 1, 7], [0, 0, 1]]) + b"l 1 2\n"
    with pytest.warns(DataWarning, match="1 vertices in no face, 2 collapsed or repeated triangles, 1 lines"):
        assert_prism(read_mesh(save("untidy.obj", content)))
