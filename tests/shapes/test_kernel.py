import networkx as nx
import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from trimesh import creation

from kreinopt.errors import InputError
from kreinopt.shapes import FUNCTIONS, ShapeKernel, collection_graphs, read_mesh, reeb_graph
from tests.persistence.round_trip import restored, with_parts
from tests.shapes.rigid_shapes import fuse, rigid_collection

MESHES, LABELS = rigid_collection(2, seed=7)
SYMMETRIC = [creation.box(), creation.cylinder(1, 3), creation.capsule(), creation.torus(2, 0.5)]


@pytest.fixture(scope="module")
def graphs():
    return collection_graphs(MESHES)


@pytest.fixture(scope="module")
def kernel(graphs):
    return ShapeKernel().fit(graphs)


def test_it_is_the_mean_k_max_of_attributes_scaled_on_training_nodes():
    names, attributes = ["mean_geodesic", "long_axis"], ["area", "width"]
    shapes = collection_graphs([creation.box((1, 1.5, k)) for k in (3, 5, 7)], functions=names, slices=3)
    expected = np.zeros(2)
    for name in names:
        tables = [np.array([[s[name].nodes[v][a] for a in attributes] for v in s[name]]) for s in shapes]
        unit = np.vstack(tables[:2]).std(axis=0) * np.sqrt(2) * 0.7
        bags = [[[v] for v in s[name]] + [list(e) for e in s[name].to_directed().edges] for s in shapes]
        for j in range(2):
            node = np.exp(-(((tables[2][:, None] - tables[j]) / unit) ** 2).sum(axis=2) / 2)
            path = np.array(
                [[node[h, g].prod() if len(h) == len(g) else 0 for g in bags[j]] for h in bags[2]]
            )
            expected[j] += (path.max(axis=0).mean() + path.max(axis=1).mean()) / 4
    kernel = ShapeKernel(functions=names, slices=3, node_attrs=attributes, node_sigma=0.7).fit(shapes[:2])
    np.testing.assert_allclose(kernel.transform(shapes[2:])[0], expected, atol=1e-5)


def test_meshes_paths_and_graphs_give_the_same_rows(graphs, kernel, tmp_path):
    K = ShapeKernel().fit_transform(graphs)
    np.testing.assert_allclose(K, K.T)
    np.testing.assert_allclose(K.diagonal(), kernel.self_similarity(graphs), atol=1e-5)
    MESHES[2].export(tmp_path / "table.stl", file_type="stl_ascii")
    rows = kernel.transform([graphs[0], MESHES[1], str(tmp_path / "table.stl")])
    np.testing.assert_allclose(rows, K[:3], atol=1e-5)


@settings(max_examples=12)
@given(st.sampled_from(MESHES + SYMMETRIC), st.integers(0, 10**6), st.sampled_from([1e-9, 0.3, 1e9]))
def test_moving_turning_scaling_and_renumbering_change_nothing(disguise, mesh, seed, scale):
    K = ShapeKernel().fit_transform([mesh, disguise(mesh, seed, scale), creation.box((1, 5, 9))])
    assert K[0, 1] == pytest.approx(1, abs=1e-5)
    assert K[0, 2] < 0.9


def test_public_meshes_keep_their_rows_in_disguise_and_subdivided(data_dir, disguise):
    paths = sorted((data_dir / "meshes").glob("*.o*")) + sorted(data_dir.glob("shrec11/*/train/*"))[::80]
    meshes = [read_mesh(path) for path in paths]
    kernel = ShapeKernel()
    K = kernel.fit_transform(meshes)
    np.testing.assert_allclose(kernel.transform([disguise(mesh, 0) for mesh in meshes]), K, atol=1e-5)
    finer = kernel.transform([mesh.subdivide() for mesh in meshes])
    assert finer.diagonal().min() > 0.9
    assert np.abs(finer - K).mean() < 0.01


def test_dust_around_a_scan_changes_little(kernel):
    scan, rng = fuse(MESHES[0], cells=30), np.random.default_rng(0)
    dust = [creation.box([0.02] * 3).apply_translation(rng.uniform(-200, 200, 3)) for _ in range(300)]
    rows = kernel.transform([scan, trimesh.util.concatenate([scan, *dust]), MESHES[-1]])
    assert np.abs(rows[0] - rows[1]).max() < 0.05 < 0.2 < np.abs(rows[0] - rows[2]).max()


def test_a_grid_search_on_two_rigid_shapes_a_class_classifies_new_ones(graphs):
    search = GridSearchCV(
        make_pipeline(ShapeKernel(), SVC(kernel="precomputed", C=100)),
        {"shapekernel__node_sigma": [0.01, 0.5]},
        cv=2,
    ).fit(graphs, LABELS)
    assert search.best_params_ == {"shapekernel__node_sigma": 0.5}
    assert search.score(*rigid_collection(3, seed=8)) > 0.8


def test_restrict_keeps_the_scales_and_leaves_the_original(graphs, kernel):
    K = kernel.transform(graphs[:3])
    np.testing.assert_allclose(kernel.restrict([9, 2]).transform(graphs[:3]), K[:, [9, 2]], atol=1e-6)
    np.testing.assert_array_equal(kernel.transform(graphs[:3]), K)


def test_export_round_trips_through_json_and_plain_arrays(graphs, tmp_path):
    kernel = ShapeKernel(node_sigma=0.8, cache=tmp_path).fit(graphs).restrict([5, 1, 7])
    copy = restored(kernel)
    np.testing.assert_array_equal(copy.transform(MESHES[:2]), kernel.transform(MESHES[:2]))
    assert copy.get_params() == kernel.get_params() | {"cache": None}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version_": 99}, "version 99"),
        ({"kernels_": {"dict": []}}, "same shapes"),
        ({"slices_": "six"}, "slices"),
    ],
)
def test_an_unknown_version_or_damage_is_refused(kernel, change, cause):
    with pytest.raises(ValueError, match=cause):
        with_parts(kernel, **change)


def test_graphs_of_the_users_own_function():
    shapes = [{"height": reeb_graph(mesh, mesh.vertices[:, 2])} for mesh in [*SYMMETRIC, SYMMETRIC[1]]]
    K = ShapeKernel(functions=["height"]).fit_transform(shapes)
    assert K[1, 4] == pytest.approx(1, abs=1e-5) and K[1, 3] < 0.5


def test_bad_input_is_refused_with_its_cause(graphs):
    cases = [
        ({}, [], "empty"),
        ({}, MESHES[0], "list of shapes"),
        ({}, [graphs[0]["barycentre"]], "shape 0: .*dict"),
        ({}, [graphs[0], {}], "shape 1 has no graph for the function 'mean_geodesic'"),
        ({}, [dict.fromkeys(FUNCTIONS, nx.path_graph(2))], "function mean_geodesic: .*'area'"),
        ({"slices": 4}, graphs, "have 6 slices, but the kernel has 4"),
        ({"functions": ["height"]}, MESHES, "unknown function"),
        ({"functions": []}, graphs, "one or more"),
        ({"node_sigma": 0}, ["never read.off"], "node_sigma"),
    ]
    for params, shapes, cause in cases:
        with pytest.raises(InputError, match=cause):
            ShapeKernel(**params).fit(shapes)
