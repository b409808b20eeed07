"""Accuracy of the default ShapeKernel on generated rigid objects."""

import numpy as np
from sklearn.model_selection import StratifiedShuffleSplit

from kreinopt.shapes import collection_graphs
from problems.studies.shrec11_accuracy import count_correct
from tests.shapes.rigid_shapes import CLASSES, rigid_collection

if __name__ == "__main__":
    for name, fused, seed in (("overlapping parts", False, 100), ("fused", True, 101)):
        meshes, labels = rigid_collection(20, fused=fused, seed=seed)
        graphs = collection_graphs(meshes)
        splits = StratifiedShuffleSplit(10, train_size=5 * len(CLASSES), random_state=0).split(labels, labels)
        scores = [count_correct(graphs, labels, *rows) / len(rows[1]) for rows in splits]
        print(f"{name}: {np.mean(scores):.3f} (majority baseline {1 / len(CLASSES):.3f})")
