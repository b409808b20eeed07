"""Figures 2 and 3 of Loosli (2016): K_max against K_matching over a grid of kernels between 3D shapes.

The claim: the indefinite K_max with the Kreĭn SVM beats its positive approximation K_matching with an SVM,
and the sparse form is as good as the dense one. shrec11 stands in for SHREC'09 and SHREC'08.
"""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import accuracy_score

from kreinopt.kernels import BagOfPaths, path_kernel_grid, spectrum_report
from kreinopt.shapes import FUNCTIONS, ShapeKernel, collection_graphs
from kreinopt.studies import graded_score
from problems.studies._timing import data_folder, run_script
from problems.studies.loosli_svms import choose_C, krein_predictions, svm_predictions, treated

PICTURE = Path(__file__).parents[2] / "docs" / "results" / "loosli-grid.png"
WIDTHS = 2.0 ** np.arange(-3, 4)
GRID = {"node_sigmas": WIDTHS, "edge_sigmas": WIDTHS, "max_lengths": (1, 2, 3, 4)}
QUICK_GRID = {"node_sigmas": (0.5, 8.0), "edge_sigmas": (2.0,), "max_lengths": (2,)}
TRAINING_A_CLASS = 5
# SHREC'09 has pairs of similar classes. These are shrec11's, by their names.
SIBLINGS = [
    ("bird1", "bird2"),
    ("dog1", "dog2"),
    ("man", "woman"),
    ("dino_ske", "dinosaur"),
    ("myScissor", "pliers"),
]
KREIN, SPARSE, CLIPPED = "K_max, Kreĭn SVM", "K_max, sparse Kreĭn SVM", "K_max clipped, SVM"
MATCHING = {
    "K_matching, SVM": {},
    "K_matching normalised, SVM": {"normalize": True},
    "K_matching normalised, σ = 0.3, SVM": {"normalize": True, "sigma": 0.3},
}


def shapes_of(classes, functions):
    """Graphs, labels and roles. Training and validation shapes are drawn from shrec11's train folders."""
    rng, paths, roles = np.random.default_rng(0), [], []
    for name in classes:
        known, query = (
            sorted((data_folder() / "shrec11" / name).glob(f"{s}/*.obj")) for s in ("train", "test")
        )
        paths += known + query
        roles += [*np.where(rng.permutation(len(known)) < TRAINING_A_CLASS, "train", "validation")]
        roles += ["query"] * len(query)
    labels = np.array([path.parent.parent.name for path in paths])
    return collection_graphs(paths, functions=functions), labels, np.array(roles)


def predictions(train, y, others, grid):
    """For each kernel of the grid and each method: what describes the case, and the labels of `others`."""

    def kernels(kind, **settings):
        attributes = {"node_attrs": ShapeKernel().node_attrs, "edge_attrs": ("girth", "length")}
        kernel = BagOfPaths(kind, scale="columns", **attributes, **settings)
        return path_kernel_grid(kernel, train, others, **grid)

    for params, K, block in kernels("max"):
        C = choose_C(K, y)
        dense, sparse, model = krein_predictions(K, y, block, C)
        case = params | {
            "indefiniteness": spectrum_report(K).indefiniteness,
            "certified": all(solution.status == "optimal" for solution in model.solutions_),
        }
        yield case | {"method": KREIN}, dense
        yield case | {"method": SPARSE}, sparse
        clipped, block = treated(K, block, lambda values: values.clip(min=0))
        yield case | {"method": CLIPPED}, svm_predictions(clipped, y, block, [C])[0]
    for method, settings in MATCHING.items():
        for params, K, block in kernels("matching", **settings):
            yield params | {"method": method}, svm_predictions(K, y, block, [choose_C(K, y)])[0]


def run(classes, functions, grid, score):
    """A row for each function, kernel and method, with its score on each part of the held-out shapes."""
    graphs, labels, roles = shapes_of(classes, functions)
    held_out, rows = roles != "train", []
    truth = labels[held_out]
    parts = {name: roles[held_out] == name for name in ("validation", "query")} | {"held out": slice(None)}
    for function in functions:
        train, others = ([graphs[i][function] for i in np.flatnonzero(m)] for m in (~held_out, held_out))
        for case, predicted in predictions(train, labels[~held_out], others, grid):
            scores = {name: score(truth[part], predicted[part]) for name, part in parts.items()}
            rows.append({"function": function, **case, **scores})
    print(f"Majority baseline: {score(truth, np.full(len(truth), classes[0])):.3f}")
    return pd.DataFrame(rows)


def summary(results, part):
    """Each method over the grid, and on how many kernels the Kreĭn SVM does better and worse."""
    kernel = ["function", "node_sigma", "edge_sigma", "max_length"]
    scores = results.pivot(index=kernel, columns="method", values=part)[results["method"].unique()]
    table = scores.agg(["mean", "median", "min", "max"]).T
    table["Kreĭn better"] = scores.lt(scores[KREIN], axis=0).sum()
    table["Kreĭn worse"] = scores.gt(scores[KREIN], axis=0).sum()
    if part == "validation":  # the paper's table 3b
        best = results.loc[results.groupby("method")[part].idxmax()]
        table["query, best kernel"] = best.set_index("method")["query"]
    return table


def draw(panels, path):
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    for ax, (title, (results, part)) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        for (method, rows), style in zip(
            results.groupby("method", sort=False), ["-", "--", ":"] * 2, strict=True
        ):
            ax.plot(np.sort(rows[part]), style, label=method)
        ax.set(title=title, xlabel="kernels, sorted for each method", ylabel=f"score on the {part} shapes")
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(path, dpi=85)


def main(quick=False):
    grid, n_classes = (QUICK_GRID, 3) if quick else (GRID, None)
    parents = {name: pair for pair in SIBLINGS for name in pair}
    every_class = sorted(path.name for path in (data_folder() / "shrec11").iterdir() if path.is_dir())
    graded = partial(graded_score, parents=parents)
    studies = {
        "Figure 2: five pairs of classes": (
            list(parents),
            FUNCTIONS[:1] if quick else FUNCTIONS,
            graded,
            "held out",
        ),
        "Figure 3: all classes": (every_class, FUNCTIONS[:1], accuracy_score, "validation"),
    }
    panels = {}
    for title, (classes, functions, score, part) in studies.items():
        print(title)
        results = run(classes[:n_classes], functions, grid, score)
        krein = results[results["method"] == KREIN]
        print(summary(results, part).round(4).to_string())
        print(
            f"K_max: indefiniteness {krein['indefiniteness'].median():.4f} at the median and "
            f"{krein['indefiniteness'].max():.4f} at most; {krein['certified'].sum()} of {len(krein)} certified.",
            flush=True,
        )
        panels[title] = results, part
    if not quick:
        draw(panels, PICTURE)
    return panels


if __name__ == "__main__":
    run_script(main)
