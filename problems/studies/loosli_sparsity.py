"""Figure 1 of Loosli (2016): the Kreĭn SVM, its sparse form and the LP-SVM on checkers and apple-banana.

The claim: the three are about as accurate, the sparse form is far smaller and quicker to apply than the
dense one, and the LP-SVM is smaller still but far slower to train.
"""

import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from kreinopt import LPSVC, KreinSVC
from kreinopt.datasets import make_apple_banana, make_checkers
from problems.studies._timing import run_script

PICTURE = Path(__file__).parents[2] / "docs" / "results" / "loosli-sparsity.png"
# Each generator, and the noise at which its classes overlap heavily.
PROBLEMS = {"checkers": (make_checkers, 0.2), "apple-banana": (make_apple_banana, 0.4)}
SETTINGS = {"C": 10.0, "kernel": "sigmoid", "kernel_params": {"gamma": 1.0, "coef0": -1.0}}
METHODS = {
    "Kreĭn SVM": lambda: KreinSVC(**SETTINGS),
    "sparse Kreĭn SVM": lambda: KreinSVC(sparse=True, **SETTINGS),
    "LP-SVM": lambda: LPSVC(**SETTINGS),
}
MEASURES = ["accuracy", "solution size", "training seconds", "test seconds"]


def measure(model, train, test):
    """Both times start from points, so they include the kernel."""
    start = time.perf_counter()
    model.fit(*train)
    fitted = time.perf_counter()
    accuracy = model.score(*test)
    values = accuracy, len(model.support_), fitted - start, time.perf_counter() - fitted
    return {**dict(zip(MEASURES, values, strict=True)), "certified": model.solutions_[0].status == "optimal"}


def run(sizes, repeats, n_test):
    for make in METHODS.values():  # loads the compiled loops, which is not to be timed
        make().fit(*make_checkers(50))
    rows = []
    for seed, (problem, overlap, n, _) in enumerate(product(PROBLEMS, (False, True), sizes, range(repeats))):
        generate, noise = PROBLEMS[problem]
        rng = np.random.RandomState(seed)
        train, test = (generate(size, noise=noise * overlap, random_state=rng) for size in (n, n_test))
        case = {"problem": problem, "overlap": "high" if overlap else "none", "points": n}
        rows += [{**case, "method": name, **measure(make(), train, test)} for name, make in METHODS.items()]
    return pd.DataFrame(rows)


def draw(results, path):
    figure = Figure(figsize=(11, 2.9), layout="constrained")
    for ax, name in zip(figure.subplots(1, 4), MEASURES, strict=True):
        for (method, rows), marker in zip(results.groupby("method", sort=False), "oxs", strict=True):
            ax.plot(rows.groupby("points")[name].mean(), marker=marker, label=method)
        ax.set(title=name, xlabel="training points", xticks=results["points"].unique())
        ax.set_yscale("linear" if name == "accuracy" else "log")
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, dpi=85)


def main(quick=False):
    results = run((150,), 1, 1_000) if quick else run((300, 1_000, 2_000), 10, 10_000)
    for keys in ["problem", "overlap", "method"], ["points", "method"], ["method"]:
        print(results.groupby(keys, sort=False)[MEASURES].mean().round(4).to_string(), end="\n\n")
    print(
        f"{results['certified'].sum()} of {len(results)} fits are certified. The classes are of equal size."
    )
    if not quick:
        draw(results, PICTURE)
    return results


if __name__ == "__main__":
    run_script(main)
