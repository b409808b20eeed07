"""Speed of the distances between series: DTW against dtaidistance and aeon, and best-match bags against NumPy.

The peers are no dependencies of kreinopt. Each takes part if it is installed.
"""

from functools import partial
from importlib.util import find_spec

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kreinopt.kernels import TimeSeriesKernel, dtw_distances
from problems.studies._timing import race, report, run_script


def dtw_contenders(X: np.ndarray, window: int | None) -> dict:
    contenders = {"kreinopt": partial(dtw_distances, X, window=window)}
    if find_spec("dtaidistance"):
        from dtaidistance.dtw import distance_matrix_fast

        contenders["dtaidistance"] = partial(
            distance_matrix_fast, X, window=window and window + 1, parallel=True
        )
    if find_spec("aeon"):
        from aeon.distances import dtw_pairwise_distance

        share = window and window / X.shape[1]
        contenders["aeon"] = lambda: np.sqrt(dtw_pairwise_distance(X, window=share, n_jobs=-1))
    return contenders


def numpy_bags(X: np.ndarray, block: int = 8) -> np.ndarray:
    """The kernel of the measure "bags", for at most 32 series or with its settings' means from 32 of them.

    One single-precision matrix product compares a series with a block of others, sized for the cache. It serves both
    directions, and only one triangle is computed.
    """
    (n, length), total = X.shape, 0
    pilot = np.unique(np.linspace(0, n - 1, 32).astype(int))
    widths = [9, *(round(share * length) for share in (0.1, 0.2, 0.4))]
    for form, own in ((X, widths), (np.diff(X, prepend=X[:, :1]), widths[2:])):
        for width in set(own):
            edges = np.arange(min(15, width) + 1) * width // min(15, width)
            cut = sliding_window_view(form / form.std(axis=1).mean(), width, axis=1)[
                :, :: max(1, width // 20)
            ]
            means = np.add.reduceat(cut, edges[:-1], axis=2) / np.diff(edges)
            centred = (means - means.mean(axis=2, keepdims=True)) / np.sqrt(len(edges) - 1)
            bags = np.dstack([centred, np.full(centred.shape[:2], 0.3)])
            bags = (bags / np.linalg.norm(bags, axis=2, keepdims=True)).astype(np.float32)
            D = np.zeros((n, n))
            for i in range(1, n):
                for first in range(0, i, block):
                    others = bags[first : min(first + block, i)]
                    products = (others.reshape(-1, bags.shape[2]) @ bags[i].T).reshape(
                        len(others), -1, bags.shape[1]
                    )
                    gaps = np.maximum(1 - products.max(axis=1), 0), np.maximum(1 - products.max(axis=2), 0)
                    D[i, first : first + len(others)] = sum(np.sqrt(gap).mean(axis=1) for gap in gaps) ** 2
            total = total + (D + D.T) / D[np.ix_(pilot, pilot)].mean()
    return np.exp(-total / (4 * total.sum() / (n * n - n)))


def compared(contenders: dict, repeats: int) -> dict[str, float]:
    seconds, results = race(contenders, repeats)
    figures = {f"{name}_seconds": value for name, value in seconds.items()}
    for name in contenders.keys() - {"kreinopt"}:
        figures[f"speedup_over_{name}"] = seconds[name] / seconds["kreinopt"]
        figures[f"difference_from_{name}"] = np.abs(results[name] - results["kreinopt"]).max()
    return figures


def main(quick: bool = False) -> dict[str, dict[str, float]]:
    X = np.random.default_rng(0).normal(size=(12, 100) if quick else (300, 200)).cumsum(axis=1)
    few, repeats, band = X[:100], 1 if quick else 2, X.shape[1] // 10
    for window in (None, band):  # compiles, or loads from the cache
        race(dtw_contenders(X[:3], window), 1)
    TimeSeriesKernel().fit(X[:3])
    bags = {
        "kreinopt": partial(TimeSeriesKernel("bags").fit_transform, few),
        "numpy": partial(numpy_bags, few),
    }
    whole = {"kreinopt": partial(TimeSeriesKernel().fit_transform, X)}
    return report(
        {
            "DTW": lambda: compared(dtw_contenders(X, None), repeats),
            "DTW in a band": lambda: compared(dtw_contenders(X, band), repeats),
            "bags": lambda: compared(bags, repeats),
            "whole kernel": lambda: compared(whole, repeats),
        }
    )


if __name__ == "__main__":
    run_script(main)
