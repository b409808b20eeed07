import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from kreinopt.errors import InputError
from kreinopt.io import load_prediction, read_dataset

NAMES = ["a", "b", "c", "d"]
FRAME = pd.DataFrame(np.add.outer([0.5, 1, 2, 4], [0.5, 1, 2, 4]) + 0.25, NAMES, NAMES)


def test_files_are_aligned_into_a_stack(save, tmp_path):
    np.save(tmp_path / "bare.npy", 3 * FRAME.to_numpy())
    paths = [
        tmp_path / "bare.npy",
        save(FRAME.to_csv()),
        save((2 * FRAME).iloc[[2, 0, 3, 1], ::-1].to_csv(), "L.csv"),
    ]
    dataset = read_dataset(paths, labels=save("d,2\nc,2\nb,1\na,1\n", "y.csv"))
    np.testing.assert_array_equal(dataset.data, np.dstack([3 * FRAME, FRAME, 2 * FRAME]))
    assert (dataset.kind, dataset.names, dataset.labels.tolist()) == ("stack", tuple(NAMES), [1, 1, 2, 2])


def test_files_that_disagree(save):
    first = save(FRAME.assign(label=[1, 1, 2, 2]).to_csv())
    for other, message in [
        (FRAME.iloc[:3, :3].to_csv(), "missing: 'd'"),
        (FRAME.iloc[:3, :3].to_csv(header=False, index=False), "it has 3 rows, but"),
        (FRAME.iloc[:2].to_csv(header=False, index=False), "training matrix is square"),
        (FRAME.assign(label=[1, 2, 2, 2]).to_csv(), "sample 2 has another label"),
    ]:
        with pytest.raises(InputError, match=rf"L\.csv: .*{message}"):
            read_dataset([first, save(other, "L.csv")])


def test_dissimilarities_settle_a_triangle(save):
    dataset = read_dataset(save("1\n2,3\n4,5,6\n"), dissimilarity=True)
    assert dataset.data.tolist() == [[0, 1, 2, 4], [1, 0, 3, 5], [2, 3, 0, 6], [4, 5, 6, 0]]


def test_prediction_matches_rows_and_columns(save):
    test = FRAME.iloc[:2].set_axis(["p", "q"])
    paths = [
        save(test.iloc[:, ::-1].assign(label="").to_csv()),
        save((2 * test).iloc[::-1].to_csv(), "L.csv"),
    ]
    dataset = load_prediction(paths, kind="stack", columns=NAMES)
    np.testing.assert_array_equal(dataset.data, np.dstack([test, 2 * test]))
    assert (dataset.names, dataset.labels) == (("p", "q"), None)


def test_a_square_test_matrix_is_left_as_it_is(save):
    path = save("1,0.5,0.3\n0,1,0.2\n0,0,1.5\n")
    assert load_prediction(path, kind="matrix", columns=3).data[:, 0].tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    "text", ["0.5,1.5,2.5\n", "0.5\n1.5\n2.5\n", "c,2.5\na,0.5\nb,1.5\n", ",b,a,c\np,1.5,0.5,2.5"]
)
def test_one_test_sample(save, text):
    assert load_prediction(save(text), kind="matrix", columns=NAMES[:3]).data.tolist() == [[0.5, 1.5, 2.5]]


@pytest.mark.parametrize(
    ("text", "kind", "message"),
    [
        (FRAME.iloc[:2, :3].to_csv(), "matrix", "missing: 'd'"),
        (FRAME.iloc[:2].assign(e=0.5).to_csv(), "matrix", "extra: 'e'"),
        (FRAME.iloc[:, :2].to_csv(header=False, index=False), "matrix", "transpose it"),
        ("0.5,oops,0.5,0.5\n", "matrix", "row 1, column 2 holds 'oops'"),
        ("p,0.5\nq,0.5,0.5,0.5,0.5\nr,0.5,0.5,0.5,0.5\n", "matrix", "row 1, column 3 .*is empty"),
        ("p,1\nq,1,2,2,2\nr,1,2,2,3\n", "matrix", "row 1, column 3 .*is empty"),
        (FRAME.to_csv(), "graphs", "fitted on graphs"),
    ],
)
def test_prediction_faults_are_named(save, text, kind, message):
    with pytest.raises(InputError, match=message):
        load_prediction(save(text), kind=kind, columns=NAMES)


def test_missing_and_empty_inputs(tmp_path):
    with pytest.raises(InputError, match=r"K\.csv: No such file"):
        read_dataset(tmp_path / "K.csv")
    with pytest.raises(InputError, match="holds no TU set"):
        read_dataset(tmp_path)


def test_public_matrices(data_dir):
    folder = data_dir / "proximity"
    for name, size, n_classes in [("aural_sonar", 100, 2), ("Protein", 213, 4), ("Voting", 435, 2)]:
        dataset = read_dataset(folder / f"{name}.mat")
        assert (dataset.data.shape, len(set(dataset.labels))) == ((size, size), n_classes)
    news = read_dataset(folder / "newsgroups.npy", labels=folder / "newsgroups-labels.npy")
    assert (news.data.shape, len(set(news.labels))) == ((600, 600), 4)


def test_the_import_is_light():
    code = "import sys, kreinopt.io; print({'pandas', 'scipy', 'networkx', 'h5py'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
