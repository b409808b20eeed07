import json

import numpy as np
import pytest
from scipy.stats import friedmanchisquare

from kreinopt.cli import main

FILE = """
folds = 2
methods = [
    "nn",
    { name = "C = 1", statement = "clip", parameters = { C = 1 } },
    { name = "k-NN", estimator = "sklearn.neighbors:KNeighborsClassifier", parameters = { n_neighbors = 3 } },
]

[[data]]
name = "similarities"
files = "data/K.csv"
labels = "data/y.txt"
groups = "data/groups.txt"

[[data]]
name = "distances"
files = ["data/D.npy"]
labels = "data/y.txt"
dissimilarity = true
transform = "squared"
scoring = "balanced_accuracy"

[[data]]
name = "checkers"
source = "checkers"
samples = 40
"""


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    (data := tmp_path / "study" / "data").mkdir(parents=True)
    y = np.arange(36) % 2
    X = np.random.default_rng(0).normal(size=(36, 3)) + y[:, None]
    np.savetxt(data / "K.csv", np.tanh(X @ X.T - 1), delimiter=",")
    np.save(data / "D.npy", np.abs(X[:, None] - X).sum(axis=2))
    np.savetxt(data / "y.txt", y, fmt="%d")
    np.savetxt(data / "groups.txt", np.arange(36) // 3, fmt="g%d")
    monkeypatch.chdir(tmp_path)

    def run(*arguments, text=FILE):
        (data.parent / "b.toml").write_text(text)
        with pytest.raises(SystemExit) as end:
            main(list(arguments))
        return end.value.code, *capsys.readouterr()

    return run


def test_a_file_gives_evaluates_scores_the_tests_and_the_tables(command, tmp_path, warm_server, monkeypatch):
    status, output, _ = command("benchmark", "study/b.toml", "-o", "out", "--json")
    document = json.loads(output)
    assert status == 0 and document["statuses"] == {"scored": 18} and document["failures"] == []
    alone = "evaluate study/data/K.csv --labels study/data/y.txt --groups study/data/groups.txt --folds 2"
    (result,) = json.loads(command(*alone.split(), "--method", "clip", "--set", "C=1", "--json")[1])[
        "results"
    ]
    assert document["scores"]["similarities"]["C = 1"] == pytest.approx(result["accuracy"])
    table = np.round([list(row.values()) for row in document["scores"].values()], 12)
    assert document["friedman_p"] == pytest.approx(friedmanchisquare(*table.T).pvalue)
    assert sum(document["ranks"].values()) == pytest.approx(6)
    assert all((tmp_path / name).stat().st_size for name in [*document["files"], document["report"]])

    monkeypatch.setattr("kreinopt.studies.BenchmarkResults.save", lambda self, folder: [folder])
    status, output, notes = command("benchmark", "--report-only", "-o", "out")
    assert status == 0 and f"{result['accuracy']:.3f} ± {result['accuracy_std']:.3f}" in output
    assert "Too few data sets for Wilcoxon's test" in notes


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("folds", "fold", "b.toml: Unknown key 'fold'. Did you mean 'folds'?"),
        ('"nn"', '"knn"', "b.toml: In methods, 'knn': Unknown method 'knn'. Did you mean 'nn'?"),
        ("D.npy", "E.npy", "b.toml: In data, 'distances': study/data/E.npy: No such file"),
        ("groups.txt", "gone.txt", "In data, 'similarities'"),
        ("dissimilarity", "disimilarity", "In data, 'distances': Unknown key 'disimilarity'. Did you mean"),
        ("samples = 40", "repeats = 2", "'repeats' is a key of the whole study"),
        ("n_neighbors", "neighbours", "In methods, 'k-NN'"),
        ("sklearn.neighbors", "sklearn.neighbours", "cannot be imported"),
        ("statement", "statment", "Did you mean 'statement'"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(command, tmp_path, old, new, words):
    status, output, message = command("benchmark", "study/b.toml", text=FILE.replace(old, new))
    assert (status, output) == (1, "") and words in message
    assert not (tmp_path / "kreinopt-benchmark").exists()
