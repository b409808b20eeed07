"""Does "auto" choose well? It races plain cvxpy and PIQP, and the LP-SVM on landmarks gets ten times the rows."""

import warnings

import cvxpy as cp
import numpy as np
from scipy.spatial.distance import cdist

from kreinopt import LPSVC
from kreinopt.datasets import make_checkers
from kreinopt.formulations import LPSVM, KreinDual, KreinPrimal, Program, Task
from kreinopt.gram import Gram
from kreinopt.solvers import available_solvers, solve
from problems.studies._timing import race, report, run_script


def task_of(n, kernel="tent", scale=1.0):
    X, y = make_checkers(n, noise=0.1, random_state=0)
    K = np.maximum(0, 1 - cdist(X, X, "cityblock") / 1.4) if kernel == "tent" else np.tanh(X @ X.T / 4 - 1)
    return Task(Gram(scale * K), np.where(y == y.max(), 1.0, -1.0), np.ones(n))


def robust(task):
    f = task.gram.function()
    loss = cp.pos(1 + 0.02 * f.norm - cp.multiply(task.y, f.scores))
    return Program(objective=f.squared_norm / 2 + 10 * cp.sum(loss), function=f)


def dual_in_a_ball(task):
    dual = KreinDual(C=10).program(task)
    return dual.subject_to(ball=task.gram.quad(cp.multiply(task.y, dual.variables["alpha"])) <= 50)


def nearest_correlation(task):
    n = len(task.y)
    Z = cp.Variable((n, n), PSD=True)
    objective = cp.sum_squares(Z - task.gram.matrix) - task.y @ Z @ task.y / n
    return Program(objective=objective, variables={"Z": Z}, constraints={"diagonal": cp.diag(Z) == 1})


def raw_hinge(task):
    w, b = cp.Variable(len(task.y)), cp.Variable()
    loss = cp.pos(1 - cp.multiply(task.y, task.gram @ w + b))
    return Program(objective=task.gram.quad(w) / 2 + 1000 * cp.sum(loss), variables={"w": w, "b": b})


def against(rival, state, task, repeats=2):
    """The statement is made before the clock starts, so that neither side's time holds the decomposition."""
    program = state(task)
    theirs = {"cvxpy": lambda: program.to_cvxpy().solve(), "piqp": lambda: solve(program, "piqp").objective}[
        rival
    ]
    with warnings.catch_warnings(action="ignore"):
        seconds, results = race({"auto": lambda: solve(program), rival: theirs}, repeats)
    return {
        "auto (s)": seconds["auto"],
        f"{rival} (s)": seconds[rival],
        "times as long": seconds["auto"] / seconds[rival],
        "certified": results["auto"].certificate.passed,
        "objectives differ by": abs(results["auto"].objective / results[rival] - 1),
    }


def growth(n, n_landmarks):
    def fit(rows):
        model = LPSVC(kernel="rbf", kernel_params={"gamma": 2}, n_landmarks=n_landmarks, random_state=0)
        data = make_checkers(rows, random_state=0)
        return lambda: model.fit(*data).solutions_[0]

    seconds, results = race({rows: fit(rows) for rows in (n, 10 * n)}, 1)
    return {
        **{f"{rows:,} rows (s)": spent for rows, spent in seconds.items()},
        "times as long": seconds[10 * n] / seconds[n],
        "certified": all(solution.certificate.passed for solution in results.values()),
    }


def main(quick=False):
    n, order, many = (30, 8, 60) if quick else (300, 60, 1000)
    hinge, hard = KreinPrimal(C=1000).program, KreinDual(C=1e4).program
    solve(hard(task_of(80, "tanh"))), solve(hinge(task_of(80)))  # numba compiles here
    parts = {
        "robust SVM, a cone": lambda: against("cvxpy", robust, task_of(n)),
        "dual in a ball": lambda: against("cvxpy", dual_in_a_ball, task_of(n)),
        "semidefinite": lambda: against("cvxpy", nearest_correlation, task_of(order)),
        "hinge, kernel x 1e4": lambda: against("cvxpy", hinge, task_of(n, scale=1e4), 1),
        "the same on tanh": lambda: against("cvxpy", hinge, task_of(n, "tanh", 1e4), 1),
        "the same in raw coefficients": lambda: against("cvxpy", raw_hinge, task_of(n, "tanh", 1e4), 1),
    }
    if "piqp" in available_solvers():
        parts |= {
            "PIQP: dual": lambda: against("piqp", KreinDual(C=10).program, task_of(many)),
            "PIQP: dual, tanh, C = 1e4": lambda: against("piqp", hard, task_of(many, "tanh")),
            "PIQP: small dual, tanh, C = 1e4": lambda: against("piqp", hard, task_of(n, "tanh")),
            "PIQP: hinge primal": lambda: against("piqp", KreinPrimal(C=10).program, task_of(n)),
            "PIQP: LP-SVM": lambda: against("piqp", LPSVM(C=10).program, task_of(n)),
        }
    for rows in (20,) if quick else (1000, 5000):
        parts[f"LP-SVM on landmarks, from {rows:,}"] = lambda rows=rows: growth(rows, 8 if quick else 200)
    return report(parts)


if __name__ == "__main__":
    run_script(main)
