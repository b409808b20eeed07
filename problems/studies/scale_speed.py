"""Low rank, column generation and landmarks, each against what one would do without them."""

import tracemalloc

import cvxpy as cp
import numpy as np
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

from kreinopt import LPSVC, KreinSVC
from kreinopt.datasets import make_checkers
from problems.studies._timing import race, report, run_script
from problems.studies.krein_speed import flip, full_rank_problem

C = 10.0


def checkers(n, n_test=5000):
    """Standardised on the training rows, with labels ±1."""
    X, y = make_checkers(n + n_test, random_state=0)
    X, y = (X - X[:n].mean(axis=0)) / X[:n].std(axis=0), np.where(y > 0, 1.0, -1.0)
    return X[:n], y[:n], X[n:], y[n:]


def tanh(A, B):
    return np.tanh(2 * A @ B.T - 1)


def low_rank(n):
    X, y, X_test, _ = checkers(n)
    K, K_test = tanh(X, X), tanh(X_test, X)

    def by_hand():
        flipped, values, vectors = flip(K)
        return SVC(C=C, kernel="precomputed").fit(flipped, y), values, vectors

    seconds, results = race({"hand": by_hand, "ours": lambda: KreinSVC(C=C).fit(K, y)}, 2)
    svc, values, vectors = results["hand"]
    coef = vectors @ (np.sign(values) * (svc.dual_coef_[0] @ vectors[svc.support_]))
    expected = np.sign(K_test @ coef + svc.intercept_)
    return {
        "by hand (s)": seconds["hand"],
        "fit (s)": seconds["ours"],
        "speed-up": seconds["hand"] / seconds["ours"],
        "equal predictions": np.mean(results["ours"].predict(K_test) == expected),
    }


def linear_program(S, y):
    def plain():
        w, xi, b = cp.Variable(len(y), nonneg=True), cp.Variable(len(y), nonneg=True), cp.Variable()
        margins = (S * np.outer(y, y)) @ w + y * b >= 1 - xi
        return cp.Problem(cp.Minimize(cp.sum(w) + cp.sum(xi)), [margins]).solve(solver="HIGHS")

    seconds, results = race({"plain": plain, "ours": lambda: LPSVC(C=1.0).fit(S, y)}, 1)
    return {
        "plain cvxpy on HiGHS (s)": seconds["plain"],
        "fit (s)": seconds["ours"],
        "speed-up": seconds["plain"] / seconds["ours"],
        "objectives differ by": abs(results["ours"].solutions_[0].objective / results["plain"] - 1),
        "active columns": len(results["ours"].support_),
    }


def landmarks(n, m):
    X, y, X_test, y_test = checkers(n)
    gamma = 4.0

    def ours(rows, kernel="rbf"):
        params = {"gamma": gamma} if kernel == "rbf" else None
        return KreinSVC(kernel=kernel, kernel_params=params, n_landmarks=m).fit(X[:rows], y[:rows])

    theirs = make_pipeline(Nystroem(gamma=gamma, n_components=m, random_state=0), LinearSVC())
    contenders = {
        "theirs": lambda: theirs.fit(X, y),
        "ours": lambda: ours(n),
        "tenth": lambda: ours(n // 10),
        "tanh": lambda: ours(n, tanh),
    }
    seconds, models = race(contenders, 1)
    tracemalloc.start()
    ours(n)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {
        "Nystroem + LinearSVC (s)": seconds["theirs"],
        "fit (s)": seconds["ours"],
        "speed-up": seconds["theirs"] / seconds["ours"],
        "time against a tenth of n": seconds["ours"] / seconds["tenth"],
        "peak memory (GB)": peak / 1e9,
        "accuracy": models["ours"].score(X_test, y_test),
        "their accuracy": theirs.score(X_test, y_test),
        "majority": max(np.mean(y_test > 0), np.mean(y_test < 0)),
        "fit with tanh (s)": seconds["tanh"],
        "accuracy with tanh": models["tanh"].score(X_test, y_test),
    }


def main(quick=False):
    n = 100 if quick else 2000
    X, y, _, _ = checkers(n)
    # numba compiles here, and cvxpy loads its solvers.
    KreinSVC(kernel="rbf", n_landmarks=10).fit(X, y), LPSVC(kernel="rbf").fit(X[:50], y[:50])
    return report(
        {
            "low rank, tanh on checkers": lambda: low_rank(2 * n),
            "LP-SVM, tanh on checkers": lambda: linear_program(tanh(X, X), y),
            "LP-SVM, full rank": lambda: linear_program(*full_rank_problem(n)[:2]),
            "landmarks": lambda: landmarks(*((2000, 100) if quick else (100_000, 500))),
        }
    )


if __name__ == "__main__":
    run_script(main)
