"""Kill a solver comparison at random moments, resume it, and count the rows that were lost or doubled."""

import json
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil

from problems.studies._timing import run_script

# It prints the number of finished runs whenever one more is in the store.
STUDY = """
import sys
from kreinopt.studies import SolverStudy
study = SolverStudy("krein", "checkers", ["native", "clarabel"], sizes=20, repeats=int(sys.argv[2]))
study.run(sys.argv[1], progress=lambda done, total: print(done, flush=True))
"""


def start(store: Path, repeats: int) -> subprocess.Popen:
    return subprocess.Popen([sys.executable, "-c", STUDY, store, str(repeats)], stdout=subprocess.PIPE)


def contents(store: Path) -> tuple[set[tuple], bool]:
    """The rows as they are stored, and whether SQLite's integrity check passes."""
    with closing(sqlite3.connect(store)) as connection:
        is_sound = connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        has_table = connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'runs'").fetchall()
        return set(connection.execute("SELECT * FROM runs") if has_table else ()), is_sound


def survivors(processes: list[psutil.Process], seconds: float = 20) -> int:
    def is_alive(process: psutil.Process) -> bool:
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    end = time.monotonic() + seconds
    while (alive := sum(map(is_alive, processes))) and time.monotonic() < end:
        time.sleep(0.05)
    return alive


def kill_once(store: Path, repeats: int, delay: float, after_first_row: bool) -> tuple[int, int]:
    """The last count that the study gave, and the number of its processes that outlived it."""
    with start(store, repeats) as study:
        counts = [study.stdout.readline() for _ in range(2 * after_first_row)]
        time.sleep(delay)
        children = psutil.Process(study.pid).children(recursive=True)
        if study.poll() is not None:
            raise RuntimeError("The study ended before it could be killed.")
        study.kill()
        left = survivors(children)
        counts += study.stdout.readlines()
    return int(counts[-1]) if counts else 0, left


def main(quick: bool = False) -> dict[str, int]:
    kills, repeats, longest = (1, 8, 0.1) if quick else (20, 250, 0.5)
    rng, known = random.Random(0), set()
    figures = dict.fromkeys(["kills", "lost or rewritten", "failed integrity checks", "processes left"], 0)
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "store.sqlite")

        def inspect(reported: int) -> None:
            rows, is_sound = contents(store)
            figures["lost or rewritten"] += max(len(known - rows), reported - len(rows))
            figures["failed integrity checks"] += not is_sound
            known.update(rows)

        for kill in range(kills):
            # Every fourth kill falls in the start-up, when the store is made or checked.
            is_early = not quick and kill % 4 == 0
            reported, left = kill_once(
                store, repeats, rng.uniform(0, 3 if is_early else longest), not is_early
            )
            figures["kills"] += 1
            figures["processes left"] += left
            inspect(reported)
        figures["rows before the last resume"] = len(known)
        with start(store, repeats) as study:
            inspect(int(study.communicate()[0].split()[-1]))
        with closing(sqlite3.connect(store)) as connection:
            planned = json.loads(connection.execute("SELECT keys FROM studies").fetchone()[0])
    distinct = len({key for key, *_ in known}.intersection(planned))
    figures |= {"rows": len(known), "doubled": len(known) - distinct, "missing": 2 * repeats - distinct}
    for name, value in figures.items():
        print(f"{name:30}{value}")
    return figures


if __name__ == "__main__":
    run_script(main)
