"""The Kreĭn SVM against libsvm by hand and against plain cvxpy, on a full-rank indefinite kernel."""

import tracemalloc
from functools import partial

import cvxpy as cp
import numpy as np
import scipy.linalg
from scipy.spatial.distance import cdist
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from kreinopt import KreinSVC, KreinSVCCV
from kreinopt.formulations import KreinDual, Task
from kreinopt.gram import Gram
from kreinopt.solvers import solve
from problems.studies._timing import race, report, run_script

C = 10.0
PLAIN_BACKENDS = ("SCS", "CLARABEL", "OSQP")  # ECOS and HiGHS take minutes at this size


def full_rank_problem(n, seed=0):
    """A Gaussian of the city-block distance, which is indefinite, on two overlapping classes."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 8))
    y = np.where(X[:, 0] * X[:, 1] + X[:, 2] + 0.5 * rng.normal(size=n) > 0, 1.0, -1.0)
    return np.exp(-(cdist(X, X, "cityblock") ** 2) / 60), y, X


def flip(K):
    values, vectors = scipy.linalg.eigh(K, driver="evd")
    return (vectors * np.abs(values)) @ vectors.T, values, vectors


def by_hand(K, y):
    flipped, _, _ = flip(K)
    return SVC(C=C, kernel="precomputed").fit(flipped, y), flipped


def plain_cvxpy(flipped, y, backend, more=lambda alpha: {}):
    alpha = cp.Variable(len(y))
    objective = cp.quad_form(alpha, cp.psd_wrap(flipped * np.outer(y, y))) / 2 - cp.sum(alpha)
    constraints = [alpha >= 0, alpha <= C, y @ alpha == 0, *more(alpha).values()]
    return cp.Problem(cp.Minimize(objective), constraints).solve(solver=backend)


def whole_fit(K, y):
    seconds, results = race({"hand": lambda: by_hand(K, y), "ours": lambda: KreinSVC(C=C).fit(K, y)}, 5)
    svc, flipped = results["hand"]
    v, sv = svc.dual_coef_[0], svc.support_
    expected = v @ flipped[np.ix_(sv, sv)] @ v / 2 - np.abs(v).sum()
    return {
        "by hand (s)": seconds["hand"],
        "fit (s)": seconds["ours"],
        "fit / by hand": seconds["ours"] / seconds["hand"],
        "objectives differ by": abs(results["ours"].solutions_[0].objective / expected - 1),
    }


def solve_step(K, y, more=lambda alpha: {}):
    """Both sides start from the flipped kernel. Stating and compiling are timed."""
    task, flipped = Task(Gram(K), y, np.ones(len(y))), flip(K)[0]

    def ours():
        base = KreinDual(C=C).program(task)
        return solve(base.subject_to(**more(base.variables["alpha"])), "native")

    plain = {backend: partial(plain_cvxpy, flipped, y, backend, more) for backend in PLAIN_BACKENDS}
    ours()  # the Gram decomposes and flips here, as `flipped` was above
    seconds, results = race({"native": ours, **plain}, 4)
    return {
        **{f"{name} (s)": value for name, value in seconds.items()},
        "speed-up": min(seconds[backend] for backend in plain) / seconds["native"],
        "objectives differ by": abs(results["native"].objective / results["CLARABEL"] - 1),
    }


def edited_solve_step(K, y, X):
    """A budget at 60% of the free optimum's, and equal weight on two groups. Both bind."""
    budget = 0.6 * KreinSVC(C=C).fit(K, y).solutions_[0].values["alpha"].sum()
    side = np.where(X[:, 3] > 0.3, 1.0, -1.0)
    return solve_step(K, y, lambda alpha: {"budget": cp.sum(alpha) <= budget, "parity": side @ alpha == 0})


def search(K, y):
    Cs = np.geomspace(0.03, 100, 8)
    contenders = {
        "grid": lambda: GridSearchCV(KreinSVC(), {"C": Cs}, cv=5).fit(K, y).best_params_["C"],
        "ours": lambda: KreinSVCCV(Cs, cv=5).fit(K, y).C_,
    }
    seconds, chosen = race(contenders, 1)
    return {
        "GridSearchCV (s)": seconds["grid"],
        "KreinSVCCV (s)": seconds["ours"],
        "speed-up": seconds["grid"] / seconds["ours"],
        "same choice": chosen["grid"] == chosen["ours"],
    }


def memory(K, y):
    tracemalloc.start()
    KreinSVC(C=C).fit(K, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {"peak / kernel": peak / K.nbytes}


def main(quick=False):
    K, y, X = full_rank_problem(120 if quick else 2000)
    KreinSVC(C=C).fit(K[:50, :50], y[:50])  # numba compiles here
    return report(
        {
            "whole fit": lambda: whole_fit(K, y),
            "solve step": lambda: solve_step(K, y),
            "solve step with two more constraints": lambda: edited_solve_step(K, y, X),
            "search over 8 values of C": lambda: search(K, y),
            "memory": lambda: memory(K, y),
        }
    )


if __name__ == "__main__":
    run_script(main)
