"""The time to resume a finished solver comparison and write its report, for 10,000 rows against 1,000.

Only the first data set's runs are really done. The store's other rows are copies of theirs.
"""

import json
import sqlite3
import tempfile
import zlib
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import numpy as np

from kreinopt.datasets import make_checkers
from kreinopt.studies import SolverStudy
from problems.studies._timing import race, run_script

GRID = {
    "formulations": ["krein", "lp"],
    "solvers": ["native", "ecos", "scs", "clarabel", "highs"],
    "sizes": [20, 30, 40, 55, 75],
    "presets": ["low", "medium"],
}
QUICK_GRID = {"formulations": "krein", "solvers": ["native", "clarabel"], "sizes": 20}


class Enough(Exception):
    pass


def study(grid: dict, n_sets: int) -> SolverStudy:
    points = (make_checkers(100, random_state=seed) for seed in range(n_sets))
    return SolverStudy(
        data={f"set {i}": (np.tanh(X @ X.T - 1), y) for i, (X, y) in enumerate(points)}, **grid
    )


def fill(store: Path, grid: dict, n_sets: int) -> None:
    def stop(done: int, total: int) -> None:
        if done == total // n_sets:
            raise Enough

    with suppress(Enough):
        study(grid, n_sets).run(store, progress=stop)
    with closing(sqlite3.connect(store)) as connection, connection:
        keys = json.loads(connection.execute("SELECT keys FROM studies").fetchone()[0])
        real = connection.execute("SELECT record, predictions FROM runs ORDER BY rowid").fetchall()
        for index, key in enumerate(keys[len(real) :], len(real)):
            number, place = divmod(index, len(real))
            row, predictions = json.loads(real[place][0]), real[place][1]
            record = json.dumps(row | {"data": f"set {number}", "problem": f"{row['problem']}{number}"})
            checksum = zlib.crc32((key + record).encode() + predictions)
            connection.execute("INSERT INTO runs VALUES (?, ?, ?, ?)", (key, record, predictions, checksum))


def resume_and_report(store: Path, grid: dict, n_sets: int) -> int:
    results = study(grid, n_sets).run(store)
    results.save_report(store.with_suffix(".html"))
    return len(results)


def main(quick: bool = False) -> dict[str, float]:
    grid, sets = (QUICK_GRID, 2) if quick else (GRID, 10)
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.sqlite"), Path(folder, "large.sqlite")
        fill(large, grid, 10 * sets)
        # The small study is the beginning of the large one.
        small.write_bytes(large.read_bytes())
        with closing(sqlite3.connect(small)) as connection:
            connection.executescript(
                "DELETE FROM runs WHERE rowid > (SELECT count(*) FROM runs) / 10; VACUUM"
            )
        contenders = {}
        for size, store, n_sets in (("small", small, sets), ("large", large, 10 * sets)):
            contenders[f"{size} resume"] = partial(lambda s, n: len(study(grid, n).run(s)), store, n_sets)
            contenders[size] = partial(resume_and_report, store, grid, n_sets)
        seconds, rows = race(contenders, repeats=1 if quick else 3)
    figures = {
        "rows, small": rows["small"],
        "rows, large": rows["large"],
        **{f"seconds, {name}": value for name, value in seconds.items()},
        "ratio, resuming alone": seconds["large resume"] / seconds["small resume"],
        "ratio": seconds["large"] / seconds["small"],
    }
    for name, value in figures.items():
        print(f"{name:26}{value:,.5g}")
    return figures


if __name__ == "__main__":
    run_script(main)
