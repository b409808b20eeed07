"""One small model of each kind, on synthetic data, with the samples to score.

`python -m tests.persistence.model_cases FOLDER` writes the fixtures that FOLDER lacks. Run it with the
release whose format the folder holds. A fixture is never written again.
"""

import sys
from functools import cache
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import trimesh
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import kreinopt
from kreinopt import LPSVC, ASKFClassifier, ASKFClassifierCV, KernelClassifier, KreinSVC, KreinSVCCV
from kreinopt.baselines import AverageMKL, EasyMKL, NearestNeighbour, SimpleMKL
from kreinopt.formulations import KreinDual
from kreinopt.kernels import (
    BagOfPaths,
    DoubleCenterer,
    FingerprintKernel,
    KernelNormalizer,
    KernelStack,
    MultiViewData,
    View,
)
from kreinopt.shapes import ShapeKernel

N = 18
CODES = np.arange(N + 6) % 3
NAMES = np.array(["007", "NA", "größer"])[CODES[:N]]
# No random generator: its stream may change, and the fixtures' inputs must not.
POINTS = np.sin(np.outer(np.arange(1, N + 7) ** 2, [1.0, 2.3, 3.7, 5.1])) + 1.5 * np.eye(4)[CODES]


def rows(X):
    return X[:N], X[N:]


def blocks(matrix):
    return matrix[:N, :N], matrix[N:, :N]


def similarities():
    return blocks(np.tanh(POINTS @ POINTS.T / 4 - 0.5))


def distances():
    return blocks(cdist(POINTS, POINTS, "cityblock"))


def stack():
    return tuple(np.dstack([K, np.exp(-D / 4)]) for K, D in zip(similarities(), distances(), strict=True))


def named(train, test):
    names = [f"s{k}" for k in range(N)]
    return pd.DataFrame(train, names, names), pd.DataFrame(test, columns=names)


def framed_views():
    parts = zip(table(), named(*similarities()), rows(sparse.csr_array(POINTS > 0)), strict=True)
    return tuple({"table": table, "given": given, "bits": bits} for table, given, bits in parts)


def table():
    return rows(pd.DataFrame(POINTS, columns=list("abcd")))


def graphs():
    made = [(nx.path_graph, nx.cycle_graph, nx.star_graph)[code](3 + k % 4) for k, code in enumerate(CODES)]
    for graph, point in zip(made, POINTS, strict=True):
        for node in graph:
            graph.nodes[node].update(kind=("degree", graph.degree[node]), size=point[node % 4])
    return rows(made)


def views():
    parts = zip(rows(POINTS), distances(), graphs(), strict=True)
    return tuple(MultiViewData(points=points, apart=apart, graph=graph) for points, apart, graph in parts)


@cache
def meshes():
    sphere = trimesh.creation.icosphere(1)
    bumpy = [sphere.vertices * (1 + 0.1 * np.sin(k + np.arange(42) ** 2))[:, None] for k in range(N + 6)]
    stretch = np.array([[1, 1.2, 1.5], [1, 1.3, 4], [1, 3, 4]])[CODES]
    return rows([trimesh.Trimesh(v * s, sphere.faces) for v, s in zip(bumpy, stretch, strict=True)])


PATHS = BagOfPaths(node_labels="kind", node_attrs="size", max_length=1)
SHAPES = ShapeKernel(functions=kreinopt.shapes.FUNCTIONS[:2], slices=4, n_jobs=1)
VIEWS = {
    "points": View(kernel="rbf", standardize=True, scale="diagonal"),
    "apart": View(metric="precomputed"),
    "graph": View(kernel=PATHS, scale="diagonal"),
}
FRAMED_VIEWS = {
    "table": View(metric="minkowski", params={"p": 3, "w": np.arange(1.0, 5)}, scale="diagonal"),
    "given": View(kernel="precomputed", scale=None),
    "bits": "dice",
    "cosine": View(kernel="cosine", source="bits"),
}
MATCHING = BagOfPaths("matching", node_labels=["kind"], node_attrs=("size",), normalize=True, scale="overall")
BITS = FingerprintKernel(similarity=["dice", "simpson"], dtype="float32")
CASES = {
    "precomputed": (KreinSVC(), similarities),
    "named": (KreinSVC(kernel="sigmoid", kernel_params={"gamma": np.float32(0.1)}, sparse=True), table),
    "csr": (LPSVC(kernel="rbf"), lambda: rows(sparse.csr_array(POINTS.clip(0)))),
    "landmarks": (KreinSVC(kernel="rbf", n_landmarks=7), lambda: rows(POINTS)),
    "centred": (make_pipeline(DoubleCenterer(), "passthrough", KreinSVCCV([1, 10], 2)), distances),
    "chained": (
        KreinSVC(kernel=make_pipeline(View(metric="cityblock"), KernelNormalizer(scale="mean_diagonal"))),
        lambda: rows(POINTS),
    ),
    "searched": (
        GridSearchCV(make_pipeline(DoubleCenterer(), LPSVC()), {"lpsvc__C": [1, 9]}, cv=2),
        distances,
    ),
    "stack": (ASKFClassifier(gamma=30.0), stack),
    "averaged": (AverageMKL(spectrum="flip"), stack),
    "nearest": (make_pipeline(DoubleCenterer(), NearestNeighbour()), distances),
    "views": (ASKFClassifier(variant="static", kernel=KernelStack(VIEWS)), views),
    "fingerprints": (KreinSVC(kernel=FingerprintKernel()), lambda: rows(np.c_[POINTS > 0, POINTS > 1])),
    "graphs": (KreinSVC(kernel=PATHS, sparse=True), graphs),
    "shapes": (KreinSVC(kernel=View(kernel=SHAPES)), meshes),
    "binary": (KernelClassifier(KreinDual(C=3.0)), lambda: named(*similarities())),
    "easy": (EasyMKL(spectrum="clip"), stack),
    "simple": (SimpleMKL(spectrum="flip"), stack),
    "tuned": (ASKFClassifierCV([1.0, 10.0], cv=2, variant="static"), stack),
    "named_nearest": (make_pipeline(DoubleCenterer(), NearestNeighbour()), lambda: named(*distances())),
    "piped_table": (KreinSVC(kernel=make_pipeline(View(kernel="rbf"), "passthrough")), table),
    "named_views": (AverageMKL(kernel=KernelStack(FRAMED_VIEWS), spectrum="flip"), framed_views),
    "matching": (make_pipeline(MATCHING, KreinSVC()), graphs),
    "bit_stack": (AverageMKL(kernel=BITS, spectrum="flip"), lambda: rows(np.c_[POINTS > 0, POINTS > 1])),
}
# Two classes, held as Python objects.
LABELS = {"binary": np.array([("a", 1), None, ("b", 2.5)], object)[CODES[:N] // 2 * 2]}


@cache
def fitted(name):
    model, data = CASES[name]
    train, test = data()
    return model.fit(train, LABELS.get(name, NAMES)), test


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    scores = dict(np.load(folder / "scores.npz")) if (folder / "scores.npz").exists() else {}
    for name in CASES:
        if not (file := folder / f"{name}.kreinopt").exists():
            model, test = fitted(name)
            kreinopt.save(model, file, metadata={"case": name})
            scores[name] = model.decision_function(test)
    np.savez(folder / "scores.npz", **scores)
