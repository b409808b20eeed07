"""Real runs in real workers. A fork server takes seconds to start, so tests share their studies."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from itertools import pairwise

import cvxpy as cp
import numpy as np
import psutil
import pytest
from sklearn.svm import SVC
from threadpoolctl import threadpool_info

from kreinopt import KernelClassifier
from kreinopt.errors import FormulationError, InputError, SolverError
from kreinopt.formulations import ASKF, LPSVM, KreinDual
from kreinopt.solvers import Answer, Backend, Status, _registry, available_solvers, register_solver
from kreinopt.studies import SolverStudy, StudyData, StudyResults
from kreinopt.studies.comparison import _study
from kreinopt.studies.comparison._data import splits
from kreinopt.studies.runner._cores import usable_cores
from kreinopt.studies.runner._job import software
from kreinopt.studies.runner._local import local_executor

CALLS = []


class Odd(Backend):
    """Behaves in the rehearsal, and then as it is named."""

    def __init__(self, name, note=None):
        self.name, self.note = name, note

    def solve(self, problem, settings, start):
        if len(problem.q) > 12:
            return getattr(self, self.name)(problem, settings, start)
        return available_solvers()["clarabel"].solve(problem, settings, start)

    def hangs(self, *_):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        helper = subprocess.Popen(["sleep", "60"])
        self.note.write_text(f"{os.getpid()} {helper.pid}")
        time.sleep(60)

    def crashes(self, *_):
        os.write(2, b"last words")
        os.kill(os.getpid(), signal.SIGKILL)

    def exits(self, *_):
        sys.exit(3)

    def raises(self, *_):
        raise ZeroDivisionError("oops")

    def grows(self, *_):
        self.hoard = np.ones(25_000_000)
        time.sleep(60)

    def lies(self, problem, *_):
        x, y = np.zeros(len(problem.q)), np.zeros(len(problem.b))
        return Answer(status=Status.OPTIMAL, x=x, y=y, backend_status="perfect")

    def observes(self, problem, settings, start):
        CALLS.append(start)
        self.hoard = np.ones(5_000_000)
        seen = {
            "pid": os.getpid(),
            "calls": len(CALLS),
            "cold": start is None,
            "threads": max(pool["num_threads"] for pool in threadpool_info()),
            "cores": sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else [0],
            "from": time.time(),
        }
        time.sleep(0.05)
        answer = available_solvers()["clarabel"].solve(problem, settings, start)
        return replace(answer, options=seen | {"to": time.time()})


def blobs(n_classes=2, n=80):
    rng = np.random.default_rng(0)
    y = np.arange(n) % n_classes
    X = rng.normal(size=(n, 3)) + 1.5 * np.eye(3)[y]
    return X, y


@pytest.fixture(scope="module")
def server():
    with local_executor(1, 1, software()) as execute:
        yield execute


@pytest.fixture
def run(server, monkeypatch, tmp_path):
    """`SolverStudy.run` on the module's one server."""
    monkeypatch.setattr(_study, "local_executor", lambda *_: nullcontext(server))
    return lambda study, **options: study.run(tmp_path / "store.sqlite", **options).to_frame()


def test_a_row_matches_libsvm(run):
    data = StudyData(*blobs(), kernel="rbf")
    frame = run(SolverStudy("krein", {"blobs": data}, ["native", "osqp"], Cs=3, presets="high"))
    (split,) = splits(data, None, 0, symmetric=True)
    svm = SVC(C=3, kernel="precomputed", tol=1e-9).fit(split.train, split.y_train)
    v = svm.dual_coef_[0]
    objective = v @ split.train[np.ix_(svm.support_, svm.support_)] @ v / 2 - np.abs(v).sum()
    assert list(frame.status) == ["optimal"] * 2
    assert np.allclose(frame.objective, objective, rtol=1e-6)
    assert (frame.accuracy == svm.score(split.test, split.y_test)).all()
    assert (frame.support == len(svm.support_)).all()
    assert (frame[["primal_residual", "dual_residual", "gap"]] <= 1e-7).all(axis=None)
    assert (frame.agreement == 1).all() and frame.objective_error.min() == 0
    assert (frame[["compile_seconds", "solve_seconds", "decompose_seconds", "iterations"]] > 0).all(axis=None)
    osqp = frame.iloc[1]
    assert (osqp.n, osqp.C, osqp.baseline, osqp.backend_status) == (60, 3, 0.5, "solved")
    assert osqp.options["eps_abs"] <= 1e-7 and osqp.processor and osqp.versions["cvxpy"] == cp.__version__


def test_own_statements_stacks_and_many_classes_match_the_estimator(run):
    class Capped(KreinDual):
        sample_data = ("cap",)

        def program(self, task):
            base = super().program(task)
            return base.subject_to(cap=base.variables["alpha"] <= task.data["cap"])

    X, y = blobs(3, 48)
    stack = np.stack([np.tanh(X @ X.T / 3 - 1), X @ X.T / 3], axis=2)
    data = StudyData(stack, np.array(list("abc"))[y], sample_data={"cap": np.linspace(0.1, 1, 48)})
    statements = {"capped": Capped(), "lp": LPSVM(), "askf": ASKF(gamma=10, n_components=5)}
    frame = run(SolverStudy(statements, {"stack": data}, "auto", presets="low"))
    (split,) = splits(data, None, 0, symmetric=True)
    for row, statement in zip(frame.itertuples(), statements.values(), strict=True):
        train, test = (K if statement.takes_stack else K.mean(axis=2) for K in (split.train, split.test))
        extras = split.sample_data if statement.sample_data else {}
        model = KernelClassifier(statement, tol=1e-3).fit(train, split.y_train, **extras)
        assert row.objective == pytest.approx(sum(s.objective for s in model.solutions_))
        assert (row.accuracy, row.support) == (model.score(test, split.y_test), len(model.support_))


def test_every_failure_is_a_row_and_the_study_goes_on(run, tmp_path, monkeypatch):
    monkeypatch.setattr(_registry, "_registered", {})
    register_solver(Odd("hangs", tmp_path / "pids"))
    solvers = {name: Odd(name) for name in ("crashes", "exits", "raises", "grows", "lies")}
    solvers |= {"hangs": "hangs", "refuses": {"solver": "native", "options": {"a": 1}}}
    solvers |= {"limited": {"solver": "clarabel", "max_iter": 2}, "native": "native"}
    study = SolverStudy("krein", "checkers", solvers, sizes=30, deadline=2, memory_limit=100)
    frame = run(study).set_index("solver")
    expected = {
        "crashes": ("crashed", "last words"),
        "exits": ("crashed", "SystemExit(3)"),
        "raises": ("failed", "ZeroDivisionError: oops"),
        "grows": ("out_of_memory", "past 100 MB"),
        "lies": ("inaccurate", "did not reach the tolerance"),
        "hangs": ("timeout", "after 2 s, while decomposing"),
        "refuses": ("declined", "no options of its own"),
        "limited": ("iteration_limit", "iteration limit"),
    }
    for solver, (status, words) in expected.items():
        assert frame.status[solver] == status and words in frame.reason[solver]
    assert frame.status["native"] == "optimal"
    assert frame.backend_status["lies"] == "perfect" and frame.objective_error["lies"] == 1
    for pid in map(int, (tmp_path / "pids").read_text().split()):
        assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_the_deadline_covers_stating_and_an_infeasible_statement_is_a_row(run):
    class Slow(KreinDual):
        def program(self, task):
            time.sleep(60 * (len(task.y) > 20))
            base = super().program(task)
            return base.subject_to(impossible=cp.sum(base.variables["alpha"]) >= 1000)

    frame = run(SolverStudy(Slow(), "checkers", "native", sizes=[20, 30], deadline=1))
    assert list(frame.status) == ["infeasible", "timeout"]


def test_runs_are_cold_single_threaded_and_their_memory_is_measured(run):
    frame = run(SolverStudy("krein", "checkers", Odd("observes"), sizes=30, repeats=3))
    assert len({seen["pid"] for seen in frame.options}) == 3
    for seen in frame.options:
        assert (seen["calls"], seen["cold"], seen["threads"], len(seen["cores"])) == (1, True, 1, 1)
    assert frame.peak_mb.between(35, 60).all()


def test_resuming_repeats_nothing_and_old_rows_are_not_served(run, tmp_path):
    def counted(study):
        counts = []
        return run(study, progress=lambda *pair: counts.append(pair)), counts

    first, counts = counted(SolverStudy("krein", "checkers", "native", sizes=20))
    assert counts == [(0, 1), (1, 1)]
    wider, counts = counted(SolverStudy("krein", "checkers", "native", sizes=[20, 25]))
    assert counts == [(1, 2), (2, 2)] and wider.seconds[0] == first.seconds[0]
    edited, counts = counted(SolverStudy({"krein": KreinDual(C=2)}, "checkers", "native", sizes=20))
    assert counts == [(0, 1), (1, 1)] and edited.objective[0] < first.objective[0]
    assert list(StudyResults.read(tmp_path / "store.sqlite").to_frame().C) == [2]


def test_retry_redoes_only_unlucky_runs(run, tmp_path):
    flag = tmp_path / "mended"

    class Flaky(Odd):
        def flaky(self, *arguments):
            return (self.observes if flag.exists() else self.crashes)(*arguments)

    study = SolverStudy("krein", "checkers", ["native", Flaky("flaky")], sizes=20)
    before = run(study)
    flag.touch()
    assert list(run(study).status) == ["optimal", "crashed"]
    after = run(study, retry=True)
    assert list(after.status) == ["optimal"] * 2 and after.seconds[0] == before.seconds[0]


def test_a_bad_statement_or_option_is_reported_before_any_row(run):
    class Concave(KreinDual):
        def program(self, task):
            base = super().program(task)
            return base.plus(-cp.sum_squares(base.variables["alpha"]))

    counts = []
    with pytest.raises(FormulationError, match=r"'Concave' cannot be stated on 'checkers'.*not convex"):
        run(SolverStudy(["krein", Concave()], "checkers", sizes=20), progress=lambda n, _: counts.append(n))
    solvers = {"native": "native", "typo": {"solver": "osqp", "options": {"rhoo": 1}}}
    with pytest.raises(InputError, match=r"'typo'.*rhoo"):
        run(SolverStudy("krein", "checkers", solvers, sizes=20), progress=lambda n, _: counts.append(n))
    assert counts == [0, 0]


def test_a_worker_with_another_solver_version_is_refused(run):
    class Drifting(Odd):
        @property
        def version(self):
            return str(os.getpid())

    with pytest.raises(SolverError, match="A worker differs from the study"):
        run(SolverStudy("krein", "checkers", Drifting("observes"), sizes=20))


def test_two_studies_share_a_store_and_never_a_core(tmp_path):
    before = set(psutil.Process().children())
    studies = [SolverStudy("krein", "checkers", Odd("observes"), sizes=20, repeats=8) for _ in range(2)]
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda study: study.run(tmp_path / "store.sqlite").to_frame(), studies)
    assert list(first["repeat"]) == list(range(8)) and first.equals(second)
    spans = sorted((seen["cores"], seen["from"], seen["to"]) for seen in first.options)
    assert all(a[0] != b[0] or a[2] <= b[1] for a, b in pairwise(spans))
    assert set(psutil.Process().children()) == before


def test_more_workers_than_cores_are_refused(tmp_path):
    with pytest.raises(InputError, match="would compete"):
        SolverStudy("krein", "checkers", sizes=20).run(tmp_path / "s", workers=len(usable_cores()) + 1)
