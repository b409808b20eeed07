"""Random rigid objects in twelve classes, as overlapping parts (like a CAD file) or fused (like a scan)."""

import numpy as np
import trimesh
from scipy import ndimage
from scipy.spatial.transform import Rotation
from trimesh import creation


def box(size, at=(0, 0, 0)):
    return creation.box(size).apply_translation(at)


def rod(start, end, radius):
    return creation.cylinder(radius, segment=[start, end], sections=10)


def blob(radii, at=(0, 0, 0)):
    return creation.icosphere(2).apply_scale(radii).apply_translation(at)


def lathe(profile):
    """An open surface of revolution through (radius, height) points."""
    return creation.revolve(np.array(profile, dtype=float), sections=20)


def loop(radius, thickness, at):
    ring = creation.torus(radius, thickness, major_sections=16, minor_sections=6)
    return trimesh.Trimesh(ring.vertices[:, [0, 2, 1]] + at, ring.faces)


def wing(root, tip, chord, thickness):
    """A tapered, swept plate whose chord lies along x."""
    root, tip = np.array(root, dtype=float), np.array(tip, dtype=float)
    across = np.cross([1, 0, 0], tip - root)
    across *= thickness / np.linalg.norm(across)
    plate = creation.box()
    along, out, up = (plate.vertices + np.array([0, 0.5, 0])).T[:, :, None]
    vertices = root + out * (tip - root) + along * (1 - 0.6 * out) * [chord, 0, 0] + up * across
    return trimesh.Trimesh(vertices, plate.faces)


def legs(u, length, width, height):
    radius, splay = u(0.03, 0.07), u(1, 1.25)
    corners = [(x * length * 0.42, y * width * 0.42) for x in (-1, 1) for y in (-1, 1)]
    return [rod((x, y, 0), (x * splay, y * splay, -height), radius) for x, y in corners]


def chair(u):
    length, width, back = u(0.8, 1.1), u(0.8, 1.2), u(0.7, 1.4)
    parts = [box((length, width, u(0.06, 0.18))), *legs(u, length, width, u(0.6, 1.1))]
    x = -0.45 * length
    if u(0, 1) < 0.5:
        parts.append(box((u(0.06, 0.14), width, back), (x, 0, back / 2)))
    else:
        parts += [rod((x, y, 0), (x, y, back), 0.04) for y in np.linspace(-0.45, 0.45, int(u(2, 6))) * width]
        parts.append(box((0.08, width, u(0.1, 0.4)), (x, 0, back)))
    if u(0, 1) < 0.3:
        for y in (-0.47 * width, 0.47 * width):
            parts += [rod((x, y, 0.4), (0.3, y, 0.4), 0.04), rod((0.3, y, 0), (0.3, y, 0.4), 0.04)]
    return parts


def table(u):
    length, width, height = u(1.2, 2.4), u(0.9, 1.3), u(0.6, 1.2)
    top = box((length, width, u(0.05, 0.15)))
    if u(0, 1) < 0.75:
        return [top, *legs(u, length, width, height)]
    return [top, *(box((0.08, 0.8 * width, height), (x * length, 0, -height / 2)) for x in (-0.4, 0.4))]


def stool(u):
    radius, height, n_legs = u(0.35, 0.55), u(0.7, 1.4), int(u(3, 5))
    spokes = radius * np.exp(2j * np.pi * np.arange(n_legs) / n_legs)
    splay, thickness = u(0.8, 1.3), u(0.03, 0.06)
    feet = [
        rod((0.7 * s.real, 0.7 * s.imag, 0), (splay * s.real, splay * s.imag, -height), thickness)
        for s in spokes
    ]
    return [rod((0, 0, -0.03), (0, 0, u(0.05, 0.15)), radius), *feet]


def cup(u):
    base, rim, height = u(0.3, 0.5), u(0.45, 0.6), u(0.7, 1.4)
    body = lathe([(0, 0), (base, 0), ((base + rim) / 2 * u(1, 1.15), height / 2), (rim, height)])
    size = u(0.2, 0.3) * height
    return [body, loop(size, u(0.03, 0.06), ((base + rim) / 2 + 0.9 * size, 0, height / 2))][
        : 1 + (u(0, 1) < 0.8)
    ]


def vase(u):
    belly, neck, height = u(0.4, 0.7), u(0.15, 0.3), u(1.2, 2)
    profile = [(0, 0), (u(0.2, 0.35), 0), (belly, u(0.25, 0.5) * height), (neck, 0.8 * height)]
    handles = [loop(0.2, 0.04, (side * (neck + 0.25), 0, 0.75 * height)) for side in (-1, 1)]
    return [lathe([*profile, (neck * u(1.1, 1.8), height)]), *handles[: int(u(0, 3))]]


def bottle(u):
    radius, neck, height = u(0.25, 0.45), u(0.08, 0.14), u(1.4, 2.2)
    shoulder = u(0.5, 0.7) * height
    return [lathe([(0, 0), (radius, 0), (radius, shoulder), (neck, shoulder + u(0.1, 0.35)), (neck, height)])]


def plane(u):
    span, sweep, girth, chord = u(0.7, 1.2), u(0, 0.5), u(0.09, 0.16), u(0.3, 0.55)
    parts = [blob((1, girth, girth)), wing((-0.8, 0, 0), (-0.95, 0, u(0.25, 0.4)), 0.25, 0.03)]
    has_engines = u(0, 1) < 0.5
    for side in (-1, 1):
        parts.append(wing((0.1, 0, 0), (0.1 - sweep, side * span, 0.05), chord, 0.04))
        parts.append(wing((-0.8, 0, 0), (-0.9, side * 0.35 * span, 0), 0.22, 0.03))
        if has_engines:
            parts.append(blob((0.17, 0.06, 0.06), (0.2 - 0.4 * sweep, side * 0.4 * span, -0.04)))
    return parts


def bird(u):
    span, lift, girth = u(0.8, 1.4), u(-0.2, 0.7), u(0.14, 0.22)
    wings = [wing((0.1, 0, 0), (u(-0.2, 0.1), side * span, lift), u(0.45, 0.6), 0.05) for side in (-1, 1)]
    return [
        blob((0.55, girth, girth)),
        blob((0.18, 0.1, 0.1), (0.6, 0, 0.06)),
        box((u(0.3, 0.6), 0.25, 0.04), (-0.6, 0, 0)),
        *wings,
    ]


def fish(u):
    depth = u(0.2, 0.4)
    fins = [wing((-0.85, 0, 0), (-1.2, 0, side * u(0.25, 0.4)), 0.3, 0.04) for side in (-1, 1)]
    fins += [wing((0.4, 0, 0), (0.2, side * u(0.25, 0.45), -0.15), 0.25, 0.03) for side in (-1, 1)]
    return [
        blob((1, u(0.12, 0.25), depth)),
        wing((0, 0, 0), (-0.25, 0, depth + u(0.1, 0.3)), 0.5, 0.03),
        *fins,
    ]


def lamp(u):
    height, shade = u(1, 2), u(0.3, 0.6)
    cone = lathe([(shade, height - u(0.3, 0.6)), (u(0.3, 0.7) * shade, height), (0, height)])
    return [rod((0, 0, 0), (0, 0, 0.08), u(0.25, 0.45)), rod((0, 0, 0), (0, 0, height), u(0.03, 0.07)), cone]


def goblet(u):
    stem, bowl, depth = u(0.4, 0.9), u(0.3, 0.55), u(0.4, 0.9)
    foot = [(0, 0), (u(0.25, 0.4), 0), (0.05, 0.08), (0.05, stem)]
    return [lathe([*foot, (0.85 * bowl, stem + 0.4 * depth), (bowl * u(0.8, 1.1), stem + depth)])]


def shelf(u):
    width, depth, height = u(0.8, 1.6), u(0.3, 0.5), u(1, 2)
    sides = [box((0.05, depth, height), (x * width, 0, height / 2)) for x in (-0.5, 0.5)]
    boards = [box((width, depth, 0.05), (0, 0, z)) for z in np.linspace(0, height, int(u(3, 6)))]
    return sides + boards + [box((width, 0.04, height), (0, depth / 2, height / 2))] * (u(0, 1) < 0.5)


CLASSES = (chair, table, stool, cup, vase, bottle, plane, bird, fish, lamp, goblet, shelf)


def fuse(mesh, cells=48):
    """The smoothed skin of the voxels that the mesh touches or encloses."""
    points = trimesh.sample.sample_surface(mesh, 40 * cells**2, seed=0)[0]
    cell = ((points - mesh.bounds[0]) / mesh.extents.max() * cells).astype(int) + 2
    solid = np.zeros(cell.max(axis=0) + 3, dtype=bool)
    solid[tuple(cell.T)] = True
    solid = ndimage.binary_fill_holes(ndimage.binary_dilation(solid, np.ones((2, 2, 2))))
    quads = []
    for axis, (a, b, c) in enumerate(np.roll(np.eye(3, dtype=int), -k, axis=0) for k in range(3)):
        quads.append(np.argwhere(np.diff(solid, axis=axis))[:, None] + a + [0 * b, b, b + c, c])
    corners = np.arange(4 * sum(map(len, quads))).reshape(-1, 4)
    skin = trimesh.Trimesh(np.vstack(quads).reshape(-1, 3), corners[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3))
    ends, vertices = np.vstack([skin.edges_unique, skin.edges_unique[:, ::-1]]), skin.vertices
    for _ in range(3):
        sums = [np.bincount(ends[:, 0], column) for column in vertices[ends[:, 1]].T]
        vertices = np.column_stack(sums) / np.bincount(ends[:, 0])[:, None]
    return trimesh.Trimesh(vertices, skin.faces, process=False)


def rigid_collection(per_class, *, fused=False, seed=0, classes=CLASSES):
    """Meshes, each turned and scaled at random, and their classes' names."""
    rng = np.random.default_rng(seed)
    meshes, labels = [], []
    for make in classes:
        for _ in range(per_class):
            mesh = trimesh.util.concatenate(make(rng.uniform))
            mesh = fuse(mesh) if fused else mesh
            vertices = Rotation.random(None, rng).apply(np.array(mesh.vertices)) * 10 ** rng.uniform(-2, 2)
            meshes.append(trimesh.Trimesh(vertices, mesh.faces, process=False))
            labels.append(make.__name__)
    return meshes, np.array(labels)
