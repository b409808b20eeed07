import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from kreinopt.cli import main


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command line in this process, in an empty folder. A traceback fails the test."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KREINOPT_CACHE", str(tmp_path / "cache"))

    def command(line, *more):
        with pytest.raises(SystemExit) as stop:
            main([*line.split(), *map(str, more)])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return command


@pytest.fixture
def points(run):
    """48 points of two classes, with their labels in y.npy and an indefinite kernel in K.npy."""
    y = np.arange(48) % 2
    X = np.random.default_rng(0).normal(size=(48, 3)) + 1.5 * (2 * y[:, None] - 1)
    np.save("K.npy", np.tanh(0.3 * X @ X.T - 0.2))
    np.save("y.npy", y)
    return X, y


@pytest.fixture
def graph_folder(run):
    """Rings and stars without attributes, as GraphML with a subfolder a class."""
    import networkx as nx

    for name, make in ("ring", nx.cycle_graph), ("star", nx.star_graph):
        Path("graphs", name).mkdir(parents=True)
        for size in range(4, 10):
            nx.write_graphml(make(size), f"graphs/{name}/{name}{size}.graphml")
    return Path("graphs")
