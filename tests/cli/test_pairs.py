"""Tables of pairs and other programs' matrices, through the commands."""

from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist


def hits(pairs):
    return "".join(f"{q}\t{s}\t40.0\t90\t5\t1\t1\t90\t1\t90\t1e-9\t{bits}\n" for q, s, bits in pairs)


def labelled(names, y):
    Path("y.csv").write_text("".join(f"{name},{label}\n" for name, label in zip(names, y, strict=True)))


def test_a_model_from_blasts_table_follows_chains_of_hits(run):
    names = [f"{family}{k}" for family in "ab" for k in range(8)]
    chain = [(name, f"{name[0]}{(int(name[1]) + 1) % 8}", 60) for name in names]
    Path("all.m8").write_text(hits([*((name, name, 200) for name in names), *chain, ("a0", "b0", 21)]))
    labelled(names, [name[0] for name in names])
    assert run("fit all.m8 --labels y.csv --set C=10 -o m --json").json["kernel_params"] == {
        "transform": "hits"
    }
    Path("new.tsv").write_text(hits([("q", "b3", 45), ("q", "a1", 22), ("q", "a2", 23), ("r", "a5", 24)]))
    outcome = run("predict m new.tsv --json")
    assert [(row["sample"], row["label"]) for row in outcome.json["predictions"]] == [("q", "b"), ("r", "a")]
    assert "Warning" not in outcome.err


@pytest.mark.parametrize("layout", ["mash dist", "phylip"])
def test_distances_by_their_format_give_what_the_flag_does(run, points, layout):
    X, y = points[0][:16], points[1][:12]
    D, names = cdist(X, X).round(4), [f"s{k}" for k in range(16)]

    def write(path, n, first):
        if layout == "phylip":
            lines = [str(n), *(" ".join([names[i], *map(str, D[i, :i])]) for i in range(n))]
        else:
            lines = [f"{names[j]}\t{names[i]}\t{D[i, j]}\t0\t1/9" for i in range(first, n) for j in range(12)]
        Path(path).write_text("\n".join(lines))

    write("train", 12, 0), write("new", 16, 12), labelled(names[:12], y)
    np.save("D.npy", D[:12, :12]), np.save("new.npy", D[12:, :12])
    scores = []
    for training, new in [("train", "new"), ("D.npy --dissimilarity", "new.npy")]:
        assert run(f"fit {training} --labels y.csv --set C=1 --transform squared -o m").code == 0
        scores.append([row["scores"] for row in run(f"predict m {new} --json").json["predictions"]])
    assert np.array(scores[0]) == pytest.approx(np.array(scores[1]))
    assert "--dissimilarity" not in run("inspect train").out


def test_a_stored_model_reads_new_pairs_by_its_rules(run):
    names = [f"s{k}" for k in range(8)]
    pairs = [
        f"{a},{b},{1 + (i + j) / 20}"
        for i, a in enumerate(names)
        for j, b in enumerate(names[:i])
        if (i - j) % 2 == 0
    ]
    Path("train.csv").write_text("\n".join(pairs))
    labelled(names, np.arange(8) % 2)
    assert (
        run(
            "fit train.csv --labels y.csv --kind pairs --dissimilarity --absent 9 --set C=1 --transform squared -o m"
        ).code
        == 0
    )
    Path("few.csv").write_text("q,s1,1.5\n")
    Path("all.csv").write_text("".join(f"q,{name},{1.5 if name == 's1' else 9}\n" for name in names))
    assert run("predict m few.csv --json").json == run("predict m all.csv --json").json
