"""Accuracy on shrec11, from mesh files to classes, with the default ShapeKernel and the Kreĭn SVM."""

import time

import numpy as np
from sklearn.model_selection import StratifiedShuffleSplit

from kreinopt import KreinSVCCV
from kreinopt.shapes import FUNCTIONS, ShapeKernel, collection_graphs
from problems.studies._timing import data_folder, run_script


def count_correct(graphs, labels, train, test):
    """Scales and C come from the training shapes alone."""
    kernel = ShapeKernel()
    model = KreinSVCCV().fit(kernel.fit_transform([graphs[i] for i in train]), labels[train])
    return int((model.predict(kernel.transform([graphs[i] for i in test])) == labels[test]).sum())


def main(quick=False):
    classes = sorted(path for path in (data_folder() / "shrec11").iterdir() if path.is_dir())
    classes = classes[:3] if quick else classes
    paths = [path for folder in classes for path in sorted(folder.glob("*/*.obj"))]
    labels = np.array([path.parent.parent.name for path in paths])
    is_test = np.array([path.parent.name == "test" for path in paths])

    start = time.perf_counter()
    graphs = collection_graphs(paths)
    print(f"graphs of {len(paths)} meshes: {time.perf_counter() - start:.1f} s")
    baseline = np.unique(labels[is_test], return_counts=True)[1].max() / is_test.sum()
    print(f"majority baseline: {baseline:.3f}")

    correct = count_correct(graphs, labels, np.flatnonzero(~is_test), np.flatnonzero(is_test))
    print(f"its own split: {correct} of {is_test.sum()}")

    training = [graphs[i] for i in np.flatnonzero(~is_test)]
    for name, functions in (("all eight functions", FUNCTIONS), (FUNCTIONS[0], FUNCTIONS[:1])):
        spectrum = np.linalg.eigvalsh(ShapeKernel(functions=functions).fit_transform(training))
        negative = np.abs(spectrum[spectrum < 0]).sum() / np.abs(spectrum).sum()
        print(f"negative share of the training spectrum, {name}: {negative:.4f}")

    splits = StratifiedShuffleSplit(1 if quick else 10, train_size=10 * len(classes), random_state=0)
    scores = [count_correct(graphs, labels, *rows) / len(rows[1]) for rows in splits.split(labels, labels)]
    print(
        f"10 training shapes a class, {len(scores)} splits: "
        f"mean {np.mean(scores):.4f}, from {min(scores):.4f} to {max(scores):.4f}"
    )
    return {"correct": correct, "tested": int(is_test.sum()), "ten_a_class": scores, "baseline": baseline}


if __name__ == "__main__":
    run_script(main)
