import os

import networkx as nx
import pytest
from trimesh import creation

from kreinopt.errors import DataWarning, InputError, KreinoptWarning
from kreinopt.shapes import _collection, collection_graphs, read_mesh, reeb_graphs
from kreinopt.shapes._reeb import SLICERS


@pytest.fixture
def paths(tmp_path):
    meshes = {
        "box.off": creation.box((1, 2, 3)),
        "ring.ply": creation.annulus(1, 2, 1),
        "ball.stl": creation.icosphere(2),
    }
    for name, mesh in meshes.items():
        mesh.export(tmp_path / name)
    return [tmp_path / name for name in meshes]


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "new" / "cache"


@pytest.fixture
def computed(monkeypatch):
    """One item for each mesh whose graphs were computed."""
    calls, compute = [], _collection.reeb_tables
    monkeypatch.setattr(_collection, "reeb_tables", lambda *args: calls.append(1) or compute(*args))
    return calls


def assert_fresh(shapes, paths):
    for shape, path in zip(shapes, paths, strict=True):
        for name, graph in reeb_graphs(read_mesh(path)).items():
            assert nx.utils.graphs_equal(shape[name], graph)


def test_a_second_run_computes_nothing_and_gives_the_same_graphs(paths, cache, computed):
    for _ in range(2):
        steps = []
        assert_fresh(
            collection_graphs(paths, cache=cache, progress=lambda *s, log=steps: log.append(s)), paths
        )
        assert steps == [(1, 3), (2, 3), (3, 3)]
        assert len(computed) == len(list(cache.iterdir())) == 3


def test_a_changed_file_of_the_same_size_and_date_is_not_stale(paths, cache):
    path, before = paths[0], paths[0].stat()
    collection_graphs([path], cache=cache)
    path.write_text(path.read_text().replace("1.5", "4.5"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    assert_fresh(collection_graphs([path], cache=cache), [path])


def test_settings_and_version_are_in_the_key_and_the_name_is_not(paths, cache, computed, monkeypatch):
    collection_graphs(paths[:1], cache=cache)
    moved = [paths[0].rename(paths[0].with_name("moved.off"))]
    collection_graphs(moved, cache=cache)
    assert len(computed) == 1
    collection_graphs(moved, cache=cache, slices=3)
    collection_graphs(moved, cache=cache, functions=["barycentre"])
    monkeypatch.setitem(SLICERS, 3, SLICERS[2])
    collection_graphs(moved, cache=cache, version=3)
    assert len(computed) == 4


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-40], lambda b: b[:900] + bytes([b[900] ^ 1]) + b[901:]]
)
def test_a_damaged_entry_is_computed_again_and_mended(paths, cache, computed, damage):
    collection_graphs(paths[:1], cache=cache)
    (entry,) = cache.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    for _ in range(2):
        assert_fresh(collection_graphs(paths[:1], cache=cache), paths[:1])
        assert len(computed) == 2


def test_an_unwritable_cache_gives_one_warning(paths):
    with pytest.warns(KreinoptWarning, match="cannot be cached") as caught:
        assert_fresh(collection_graphs(paths, cache=paths[0] / "below_a_file"), paths)
    assert len(caught) == 1


def test_a_cached_file_warns_as_it_did_at_first(tmp_path, cache):
    path = tmp_path / "untidy.obj"
    path.write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nv 5 5 5\nf 1 2 3\n")
    for _ in range(2):
        with pytest.warns(DataWarning, match=r"untidy\.obj: 1 vertices in no face"):
            collection_graphs([path], cache=cache)


def test_an_error_names_the_file_or_the_row(paths):
    paths[0].write_text("OFF\n3 1 0\n0 0 0\n1 1 1\n2 2 2\n3 0 1 2\n")
    with pytest.raises(InputError, match=r"box\.off: the mesh has no area"):
        collection_graphs(paths)
    with pytest.raises(InputError, match="shape 1: expected a mesh"):
        collection_graphs([paths[1], 7])
    with pytest.raises(InputError, match="list of shapes"):
        collection_graphs(paths[1])


def test_worker_processes_fill_the_cache_and_report_errors(paths, cache, computed, monkeypatch):
    monkeypatch.setattr(_collection, "WORTH_PROCESSES", 2)
    assert_fresh(collection_graphs(paths, cache=cache, n_jobs=2), paths)
    assert_fresh(collection_graphs(paths, cache=cache), paths)
    assert not computed
    with pytest.raises(InputError, match=r"absent\.off"):
        collection_graphs([paths[0], paths[0].with_name("absent.off")], n_jobs=2)
