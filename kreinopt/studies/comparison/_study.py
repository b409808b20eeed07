"""A grid of problems, solvers, presets and repeats, checked when it is made and run into a store."""

import hashlib
import numbers
import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import product
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from kreinopt.errors import FormulationError, InputError, SolverError
from kreinopt.formulations import ASKF, Formulation
from kreinopt.solvers import available_solvers
from kreinopt.studies.comparison import _entries
from kreinopt.studies.comparison._data import Split, StudyData, splits
from kreinopt.studies.comparison._entries import about, distinct, listed, named
from kreinopt.studies.comparison._results import StudyResults
from kreinopt.studies.comparison._toml import read_settings
from kreinopt.studies.runner import (
    UNLUCKY,
    Executor,
    Job,
    Outcome,
    Row,
    dask_executor,
    digest,
    local_executor,
    open_store,
    packed,
    require_cores,
    software,
)
from kreinopt.validation import require_count, require_number

MOST_RUNS = 200_000


@dataclass(frozen=True, eq=False)
class _Run:
    job: Job
    row: Row  # the columns that are known beforehand


class SolverStudy:
    """Every formulation on every data set, size and C, by every solver at every preset.

    Each of the first three is a list, or a dict from your own names to entries.

    Parameters
    ----------
    formulations : names such as "krein", "lp" and "askf", or instances of any `Formulation`.
    data : "checkers", "apple_banana", "digits", pairs (K, y), or `StudyData`. A formulation that takes one
        matrix gets the mean of a stack.
    solvers : names, backends, or dicts with "solver" and its "options" or "max_iter". All, by default.
    sizes : numbers of training samples. By default, all that are not held out.
    Cs : values of C. By default, each formulation keeps its own.
    presets : the certificate's tolerances: "low" (1e-3), "medium" (1e-5), "high" (1e-7), or numbers.
    repeats : timings of each run.
    deadline : seconds for a run to decompose, compile and solve, after which it is killed.
    threads : threads, and cores, for each run.
    memory_limit : megabytes that a run may add to its process. By default, 90% of what is available.
    seed : decides which samples are trained on and which are held out.
    name : the report's title, and what tells studies in one store apart.
    """

    def __init__(
        self,
        formulations: Any,
        data: Any,
        solvers: Any = None,
        *,
        sizes: Any = None,
        Cs: Any = None,
        presets: Any = "medium",
        repeats: int = 1,
        deadline: float = 60.0,
        threads: int = 1,
        memory_limit: float | None = None,
        seed: int = 0,
        name: str = "Solver comparison",
    ) -> None:
        _entries.require_name(name, "the study")
        require_count("repeats", repeats)
        require_count("threads", threads)
        require_number("deadline", deadline)
        if memory_limit is not None:
            require_number("memory_limit", memory_limit)
        if not isinstance(seed, numbers.Integral) or not 0 <= seed < 2**32:
            raise InputError(f"seed must be a whole number from 0 to 2³² − 1, not {seed!r}.")
        sizes = None if sizes is None else sorted(_axis(sizes, "sizes", require_count, int))
        Cs = [None] if Cs is None else _axis(Cs, "Cs", require_number, float)
        tolerances = distinct(
            [_entries.tolerance(preset) for preset in listed(presets, "presets")], "presets"
        )
        statements = named(formulations, "formulations", _entries.formulation)
        sets = named(data, "data", _entries.data_set)
        contenders = named(available_solvers() if solvers is None else solvers, "solvers", _entries.contender)
        axes = (statements, sets, sizes or [None], Cs, tolerances, contenders)
        if (total := repeats * int(np.prod([len(axis) for axis in axes]))) > MOST_RUNS:
            raise InputError(f"The grid has {total:,} runs, and a study takes {MOST_RUNS:,} at most.")

        self.name: str = name
        self._threads: int = int(threads)
        self._versions: dict[str, str] = software()
        limits: Row = {"deadline": float(deadline), "memory_limit": memory_limit and float(memory_limit)}
        common = digest((limits, self._threads, self._versions))
        problems = list(_problems(statements, sets, sizes, Cs, seed))
        entrants = {label: packed(entry, f"The solver {label!r}") for label, entry in contenders.items()}
        self._with_options: set[str] = {
            label for label, entry in contenders.items() if entry.settings.options
        }
        self._runs: dict[str, _Run] = {}
        # Solvers take turns and repeats come last, so that a drift in the machine's speed hits all alike.
        for repeat, (row, statement, split), tol, label in product(
            range(repeats), problems, tolerances, entrants
        ):
            solver_key, solver = entrants[label]
            parts = (common, row["problem"], solver_key, label, tol, repeat)
            key = hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
            job = Job(key=key, formulation=statement, solver=solver, data=split, tol=tol, **limits)
            own = {"solver": label, "tol": tol, "repeat": repeat, "solver_version": contenders[label].version}
            self._runs[key] = _Run(job, {**row, **own, **limits, "threads": self._threads})

    @classmethod
    def from_toml(cls, path: str | os.PathLike[str]) -> Self:
        """The study that a TOML file describes. Python files that it names are run."""
        settings = read_settings(path)
        with about(str(path)):
            return cls(**settings)

    @classmethod
    def built_in(cls) -> Self:
        """The three methods on every solver, in about two minutes and with no download."""
        return cls(
            # At the default gamma, ASKF needs several times as many rounds.
            {"krein": "krein", "lp": "lp", "askf": ASKF(gamma=10.0)},
            ["apple_banana", "digits"],
            sizes=[50, 150, 500],
            presets=["low", "medium"],
            deadline=2.0,
            name="Built-in solver comparison",
        )

    def __len__(self) -> int:
        """The number of runs."""
        return len(self._runs)

    def run(
        self,
        store: str | os.PathLike[str],
        *,
        workers: int = 1,
        scheduler: str | None = None,
        retry: bool = False,
        progress: Callable[[int, int], None] | None = None,
    ) -> StudyResults:
        """Do the runs that the store lacks, and return the rows of all.

        Parameters
        ----------
        store : the SQLite file. It is made if it is not there.
        workers : runs at a time on this machine, each on cores of its own.
        scheduler : the address of a Dask scheduler, whose workers then do the runs.
        retry : also redo the runs that timed out, crashed, raised or ran out of memory.
        progress : called with the number of runs that are in the store, and the number in all.
        """
        require_count("workers", workers)
        if scheduler is None:
            require_cores(workers, self._threads)
        elif workers != 1:
            raise InputError("workers is for this machine. With a scheduler, its own workers do the runs.")
        keys, report = list(self._runs), progress or (lambda done, total: None)
        with open_store(store, create=True) as stored:
            rows = stored.rows(keys)
            again = {key for key, row in rows.items() if retry and row["status"] in UNLUCKY}
            pending = [run for key, run in self._runs.items() if key not in rows or key in again]
            done = len(keys) - len(pending)
            report(done, len(keys))

            def jobs() -> Iterator[Job]:
                nonlocal done
                for job in (run.job for run in pending):
                    if job.key in again or job.key not in stored:
                        yield job
                    else:  # another process has done it
                        report(done := done + 1, len(keys))

            if not pending:
                stored.plan(self.name, keys)
                return StudyResults(self.name, list(rows.values()), len(keys))
            try:
                with (
                    local_executor(workers, self._threads, self._versions)
                    if scheduler is None
                    else dask_executor(scheduler, self._threads, self._versions)
                ) as execute:
                    self._check(pending, execute)
                    stored.plan(self.name, keys)
                    for job, outcome in _matching(execute(jobs())):
                        finished = datetime.now(UTC).isoformat(timespec="seconds")
                        row = {**self._runs[job.key].row, **outcome, "versions": self._versions}
                        stored.add(job.key, {**row, "finished": finished}, replace=job.key in again)
                        report(done := done + 1, len(keys))
            except KeyboardInterrupt as interrupt:
                interrupt.add_note(
                    f"{done} of {len(keys)} runs are in {store}. Run the study again to resume."
                )
                raise
            return StudyResults(self.name, list(stored.rows(keys).values()), len(keys))

    def _check(self, pending: list[_Run], execute: Executor) -> None:
        """Try each statement and each solver's options once, in a worker, since they may hang."""
        trials: dict[tuple[str, ...], Job] = {}
        for run in pending:
            row = run.row
            trials.setdefault((row["formulation"], row["data"]), replace(run.job, purpose="check statement"))
            if row["solver"] in self._with_options:
                trials.setdefault(
                    (row["formulation"], "", row["solver"]), replace(run.job, purpose="check options")
                )
        for job, outcome in _matching(execute(trials.values())):
            row, reason = self._runs[job.key].row, outcome.get("reason", "")
            if job.purpose == "check statement" and outcome["status"] == "error":
                raise FormulationError(
                    f"In formulations, {row['formulation']!r} cannot be stated on {row['data']!r}. {reason}"
                )
            if job.purpose == "check options" and "failed with the options" in reason:
                raise InputError(f"In solvers, {row['solver']!r}: {reason}")


def _matching(results: Iterable[tuple[Job, Outcome]]) -> Iterator[tuple[Job, Outcome]]:
    for job, outcome in results:
        if "mismatch" in outcome:
            raise SolverError(
                f"A worker differs from the study: it has {outcome['mismatch']}. Install the same everywhere, "
                "and make the study anew after a change to kreinopt."
            )
        yield job, outcome


def _axis(values: Any, what: str, require: Callable[[str, Any], None], kind: type) -> list[Any]:
    for value in (items := listed(values, what)):
        require(f"Each of {what}", value)
    return distinct([kind(value) for value in items], what)


def _problems(
    statements: dict[str, Formulation],
    sets: dict[str, StudyData],
    sizes: list[int] | None,
    Cs: list[Any],
    seed: int,
) -> Iterator[tuple[Row, bytes, bytes]]:
    """Each problem's columns, and the pickles of its formulation and its data."""
    variants = []
    for (label, statement), C in product(statements.items(), Cs):
        if C is not None and "C" not in statement.get_params():
            raise InputError(f"In formulations, {label!r} has no parameter C, so leave Cs out.")
        variant = statement if C is None else clone(statement).set_params(C=C)
        variants.append((label, variant, *packed(variant, f"The formulation {label!r}")))
    for data_label, data in sets.items():
        with about(f"In data, {data_label!r}"):
            for label, statement in statements.items():
                if missing := sorted(set(statement.sample_data) - set(data.sample_data)):
                    raise InputError(f"{label!r} needs the sample_data {missing[0]!r}.")
            cuts = splits(data, sizes, seed, symmetric=any(s.symmetric for s in statements.values()))
        for split in cuts:
            forms = {fuses: _sealed(split, fuses) for fuses in {s.takes_stack for s in statements.values()}}
            baseline = float(np.mean(split.y_test == np.bincount(split.y_train).argmax()))
            for label, variant, statement_key, payload in variants:
                data_key, arrays = forms[variant.takes_stack]
                C = getattr(variant, "C", None)
                row = {
                    "problem": digest((label, statement_key, data_label, data_key))[:16],
                    "formulation": label,
                    "data": data_label,
                    "n": len(split.train),
                    "C": float(C) if isinstance(C, numbers.Real) else None,
                    "baseline": baseline,
                }
                yield row, payload, arrays


def _sealed(split: Split, fuses: bool) -> tuple[str, bytes]:
    form = split if fuses else split.averaged()
    return digest(vars(form)), pickle.dumps(form, protocol=5)
