"""Stored models hold the graphs of the version that they were fitted with, so no released version may change.

At a release with a new version, record it: `python -m tests.shapes.test_versions VERSION`.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

from kreinopt.shapes import FUNCTIONS, ShapeKernel, _kernel, _reeb, collection_graphs

RECORDS = Path(__file__).with_name("versions")


def ring(n, m, tube, stretch, shift=0.0):
    """A dented torus, from formulas alone."""
    u, v = np.meshgrid(2 * np.pi * np.arange(n) / n, 2 * np.pi * np.arange(m) / m, indexing="ij")
    radius = tube * (1 + 0.3 * np.sin(3 * u + 1) + 0.2 * np.cos(u + 2 * v))
    around = 1 + radius * np.cos(v)
    points = np.stack([stretch * around * np.cos(u), around * np.sin(u), radius * np.sin(v)], -1)
    a = np.arange(n * m).reshape(n, m)
    b, c, d = np.roll(a, -1, 0), np.roll(a, (-1, -1), (0, 1)), np.roll(a, -1, 1)
    return points.reshape(-1, 3) + shift, np.vstack(
        [np.stack(t, -1).reshape(-1, 3) for t in [(a, b, c), (a, c, d)]]
    )


def meshes():
    """A closed surface, an open one, and two that touch beside a speck."""
    whole, other, speck = ring(14, 7, 0.3, 1.7), ring(9, 5, 0.2, 1.1, 0.4), ring(5, 3, 0.3, 1.0)
    points = np.vstack([whole[0], other[0], speck[0] / 20 + 2])
    faces = np.vstack([whole[1], other[1] + len(whole[0]), speck[1] + len(whole[0]) + len(other[0])])
    return [whole, (whole[0], whole[1][np.arange(len(whole[1])) % 98 > 20]), (points, faces)]


def summary(**version):
    """Each graph's size and, for each attribute, two sums that do not depend on the order of the nodes."""
    graphs, found = collection_graphs(meshes(), n_jobs=1, **version), {}
    for k, shape in enumerate(graphs):
        for function in FUNCTIONS:
            graph = shape[function]
            sums = [len(graph), graph.size(), sum(degree**2 for _, degree in graph.degree)]
            for records in graph.nodes.values(), graph.edges.values():
                table = np.array([np.hstack([record[name] for name in sorted(record)]) for record in records])
                sums += [*table.sum(axis=0), *(table**2).sum(axis=0)]
            sums.append(len(_kernel._main_parts(graph)))
            found[f"{k} {function}"] = [float(f"{value:.8g}") for value in sums]
    return found


@pytest.mark.parametrize("record", sorted(RECORDS.glob("*.json")), ids=lambda record: record.stem)
def test_a_released_version_gives_the_graphs_that_it_gave(record):
    found = summary(version=int(record.stem))
    for name, expected in json.loads(record.read_text()).items():
        np.testing.assert_allclose(found[name], expected, rtol=1e-5, atol=1e-6, err_msg=name)


def test_every_version_is_recorded():
    assert {int(record.stem) for record in RECORDS.glob("*.json")} == set(_reeb.SLICERS) >= {2}


def test_a_fitted_kernel_keeps_its_version_when_a_later_one_comes(monkeypatch):
    shapes = meshes()[:2]
    kernel = ShapeKernel(functions="long_axis", n_jobs=1).fit(shapes)
    before = kernel.transform(shapes)
    monkeypatch.setitem(_reeb.SLICERS, 3, lambda mesh: _reeb.SLICERS[2]((mesh[0] * [1, 3, 1], mesh[1])))
    monkeypatch.setattr(_kernel, "VERSION", 3)
    np.testing.assert_array_equal(kernel.transform(shapes), before)
    with pytest.raises(ValueError, match="3 as version, but the kernel has 2"):
        kernel.transform(collection_graphs(shapes, functions=["long_axis"], version=3))
    assert kernel.fit(shapes).version_ == 3
    assert not np.allclose(kernel.transform(shapes), before)


if __name__ == "__main__":
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(sums)}" for name, sums in summary().items())
    (RECORDS / f"{sys.argv[1]}.json").write_text(f"{{\n{lines}\n}}\n")
