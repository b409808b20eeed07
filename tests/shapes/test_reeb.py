import networkx as nx
import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from trimesh import creation

from kreinopt.errors import InputError
from kreinopt.shapes import FUNCTIONS, read_mesh, reeb_graph, reeb_graphs
from tests.shapes.rigid_shapes import fuse, rigid_collection

TORUS = creation.torus(1, 0.35, major_sections=24, minor_sections=12)
GENUS = {
    "sphere.obj": 0,
    "cube.off": 0,
    "wingnut.obj": 0,
    "spot_control_mesh.obj": 0,
    "spot_low_resolution.obj": 0,
    "torus.obj": 1,
    "3holes.off": 3,
    "fertility.off": 4,
}


def cycles(graph):
    return len(nx.cycle_basis(graph))


def column(graph, name):
    return np.array([value for _, value in graph.nodes(data=name)])


@pytest.mark.parametrize("name", GENUS)
def test_cycles_equal_the_genus(data_dir, name):
    mesh = read_mesh(data_dir / "meshes" / name)
    for slices in (1, 6, 25):
        for graph in reeb_graphs(mesh, slices=slices).values():
            assert nx.is_connected(graph)
            assert cycles(graph) == GENUS[name]


@given(seed=st.integers(0, 10**6), slices=st.integers(1, 12), n_values=st.sampled_from([1, 2, 5, 10**6]))
def test_any_function_shows_the_handle_of_a_torus(seed, slices, n_values):
    values = np.random.default_rng(seed).integers(n_values, size=len(TORUS.vertices))
    graph = reeb_graph(TORUS, values, slices)
    assert nx.is_connected(graph)
    assert cycles(graph) == 1
    assert column(graph, "area").sum() == pytest.approx(1)


def test_cycles_equal_the_genus_of_a_scanned_lattice():
    bars = [
        creation.box(size).apply_translation(at)
        for k in (-1.5, -0.5, 0.5, 1.5)
        for size, at in (((3.1, 0.1, 0.1), (0, k, 0)), ((0.1, 3.1, 0.1), (k, 0, 0)))
    ]
    mesh = fuse(trimesh.util.concatenate(bars), cells=30)
    assert mesh.euler_number == 2 - 2 * 9
    assert [cycles(graph) for graph in reeb_graphs(mesh).values()] == [9] * 8


def test_a_box_sliced_by_height_has_the_attributes_worked_out_by_hand():
    mesh = creation.box((1, 1, 4)).apply_translation((5, 6, 7))
    graph = reeb_graph(mesh, mesh.vertices[:, 2], slices=4)
    order = np.argsort(column(graph, "level"))
    assert nx.is_path(graph, order) and graph.number_of_edges() == 3
    root_area, radius = np.sqrt(18), np.sqrt((16 * (1 / 3 + 4 / 3) + 2 * (1 / 6 + 4)) / 18)
    expected = {
        "area": np.array([5, 4, 4, 5]) / 18,
        "level": [0.1, 0.375, 0.625, 0.9],
        "perimeter": np.array([4, 8, 8, 4]) / root_area,
        "position": [(5, 6, z) for z in (5.4, 6.5, 7.5, 8.6)],
        "flatness": [0.4, 0.5, 0.5, 0.4],
        "roundness": [0.2, 0, 0, 0.2],
    }
    for name, values in expected.items():
        np.testing.assert_allclose(column(graph, name)[order], values, atol=1e-3, err_msg=name)
    middle = graph.nodes[order[1]]
    assert (middle["thickness"], middle["extent"]) == pytest.approx(
        np.sqrt([1 / 12, 1 / 6]) / radius, rel=0.05
    )
    assert graph.edges[order[1], order[2]] == pytest.approx({"girth": 4 / root_area, "length": 1 / root_area})


def test_geodesics_on_a_sphere_are_arcs():
    graph = reeb_graph(creation.icosphere(3))
    half_turn = np.pi / np.sqrt(4 * np.pi)
    assert column(graph, "mean_geodesic") == pytest.approx([half_turn / 2], rel=0.02)


def test_a_sphere_is_not_sliced_by_noise():
    assert [len(graph) for graph in reeb_graphs(creation.icosphere(3)).values()] == [1] * 8


def test_intrinsic_functions_survive_bending():
    x, y = np.mgrid[0:4:61j, 0:1:16j].reshape(2, -1)
    corner = np.flatnonzero((x < 4) & (y < 1))[:, None]
    faces = (corner + np.array([0, 16, 17, 0, 17, 1])).reshape(-1, 3)
    flat = reeb_graphs((np.column_stack([x, y, 0 * x]), faces))
    rolled = reeb_graphs((np.column_stack([np.cos(x), y, np.sin(x)]), faces))
    for name, is_intrinsic in (("mean_geodesic", True), ("geodesic_axis", True), ("barycentre", False)):
        moments = [column(g[name], "area") @ column(g[name], "level") for g in (flat, rolled)]
        assert (abs(moments[0] - moments[1]) < 0.02) == is_intrinsic


def test_one_graph_is_the_same_as_one_of_eight():
    graphs = reeb_graphs(TORUS, slices=4)
    assert tuple(graphs) == FUNCTIONS and len(FUNCTIONS) == 8
    assert nx.utils.graphs_equal(graphs["long_axis"], reeb_graph(TORUS, function="long_axis", slices=4))


def test_own_values_follow_an_unwelded_mesh_at_any_scale():
    soup = TORUS.triangles.reshape(-1, 3)
    before = soup.copy()
    graph = reeb_graph((soup, np.arange(len(soup)).reshape(-1, 3)), soup[:, 0] * 1e308)
    welded = reeb_graph(TORUS, TORUS.vertices[:, 0])
    assert cycles(graph) == 1
    np.testing.assert_allclose(np.sort(column(graph, "area")), np.sort(column(welded, "area")))
    np.testing.assert_array_equal(soup, before)


BOOK = [(0, 0, 0), (0, 0, 1), (1, 0, 0), (0, 1, 0), (-1, -1, 0)], [(0, 1, 2), (0, 1, 3), (0, 1, 4)]
AWKWARD = {
    "one triangle": ((np.eye(3), [(0, 1, 2)]), 1),
    "open": ((TORUS.vertices, TORUS.faces[:200]), 1),
    "three faces on an edge": (BOOK, 1),
    "needle": (creation.box((1, 1e-3, 1e-3)), 1),
    "apart": (TORUS + creation.box().apply_translation((9, 0, 0)), 2),
    "crossing parts": (rigid_collection(1)[0][0], 1),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_meshes_give_usable_graphs(name):
    mesh, n_parts = AWKWARD[name]
    for graph in reeb_graphs(mesh).values():
        assert nx.number_connected_components(graph) == n_parts
        assert column(graph, "area").sum() == pytest.approx(1)
        assert all(np.isfinite(column(graph, attribute)).all() for attribute in graph.nodes[0])


@pytest.mark.parametrize(
    ("mesh", "options", "cause"),
    [
        (TORUS, {"function": "height"}, "unknown function 'height'.*mean_geodesic"),
        (TORUS, {"function": [1.0, 2.0]}, r"shape \(2,\).*288 vertices"),
        (TORUS, {"function": np.r_[0, np.nan, np.ones(286)]}, "nan at vertex 1"),
        (TORUS, {"slices": 0}, "slices"),
        (TORUS, {"slices": 2.5}, "slices"),
        (TORUS, {"slices": 10**9}, "at most 1000"),
        ("torus.obj", {}, "read_mesh"),
        (trimesh.Trimesh(), {}, "mesh"),
        ((np.eye(3), [(0, 1, 3)]), {}, "out of range"),
        ((np.outer(range(3), [1, 1, 1]), [(0, 1, 2)]), {}, "no area"),
    ],
)
def test_bad_input_is_refused_with_its_cause(mesh, options, cause):
    with pytest.raises(InputError, match=cause):
        reeb_graph(mesh, **options)
