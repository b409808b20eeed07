"""One small model of each kind, on synthetic data, with the samples to score.

`python -m tests.persistence.model_cases FOLDER` writes the fixtures of a new format version. Those of a released
version are never written again.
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
from kreinopt import LPSVC, ASKFClassifier, KreinSVC, KreinSVCCV
from kreinopt.baselines import AverageMKL, NearestNeighbour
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
}


@cache
def fitted(name):
    model, data = CASES[name]
    train, test = data()
    return model.fit(train, NAMES), test


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    scores = {}
    for name in CASES:
        model, test = fitted(name)
        kreinopt.save(model, folder / f"{name}.kreinopt", metadata={"case": name})
        scores[name] = model.decision_function(test)
    np.savez(folder / "scores.npz", **scores)
