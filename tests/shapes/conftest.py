import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation


@pytest.fixture(scope="session")
def disguise():
    """The same surface: turned, perhaps mirrored, scaled, moved, and with everything renumbered."""

    def apply(mesh, seed, scale=37.0):
        rng = np.random.default_rng(seed)
        number = rng.permutation(len(mesh.vertices))
        turn = Rotation.random(None, rng).as_matrix() * rng.choice([-1, 1])
        vertices = np.empty(mesh.vertices.shape)
        vertices[number] = (mesh.vertices @ turn + rng.normal(size=3) * mesh.scale) * scale
        faces = rng.permuted(rng.permutation(number[mesh.faces]), axis=1)
        return trimesh.Trimesh(vertices, faces, process=False)

    return apply
