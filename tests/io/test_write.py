import csv

import numpy as np
import pytest

from kreinopt.errors import DataWarning, InputError
from kreinopt.io import read_matrix, write_matrix
from kreinopt.io._write import write_table
from kreinopt.support._atomic import atomic_write

K = np.random.default_rng(0).normal(size=(4, 4))


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".npz", ".MAT"])
@pytest.mark.parametrize(
    "names",
    [None, ("=1+1", "'=x", "-a", "@b"), ("1.5", "2.5", "3.5", "4.5"), ("name", "label", 'a,"b', "Zoë\n灵")],
)
def test_a_written_matrix_reads_back(tmp_path, suffix, names):
    path = tmp_path / f"K{suffix}"
    for labels in (None, ["007", "NA", "=A1", "007"], [1, -1, 1, -1]):
        write_matrix(path, K, names=names, labels=labels)
        matrix = read_matrix(path)
        np.testing.assert_array_equal(matrix, K)
        assert labels == (None if matrix.labels is None else matrix.labels.tolist())
        assert names is None or matrix.row_names == names
    write_matrix(path, K[:2], names=["p", "q"], column_names=names)
    np.testing.assert_array_equal(read_matrix(path, columns=names or 4), K[:2])


def test_npy_and_stacks(tmp_path):
    stack = np.dstack([K, -K])
    with pytest.warns(DataWarning, match="holds no names"):
        write_matrix(tmp_path / "K.npy", stack, names=list("abcd"))
    np.testing.assert_array_equal(np.load(tmp_path / "K.npy"), stack)
    with pytest.raises(InputError, match="a stack needs"):
        write_matrix(tmp_path / "K.csv", stack)
    with pytest.raises(InputError, match="names has 1 entries"):
        write_matrix(tmp_path / "K.csv", K, names=["a"])


def test_formulas_stay_text(tmp_path):
    write_table(tmp_path / "t.csv", ["=h", "b"], [[" =1+1", -1.5], [np.str_("@x"), "-1"], ["+A1", "-2+3"]])
    with (tmp_path / "t.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [["'=h", "b"], ["' =1+1", "-1.5"], ["'@x", "-1"], ["'+A1", "'-2+3"]]


def test_the_old_file_stays_until_the_new_one_is_whole(save, tmp_path):
    path = save("old")
    path.chmod(0o640)
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])
    with atomic_write(path) as file:
        file.write(b"new")
        file.flush()
        assert path.read_text() == "old"
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o640)
    with pytest.raises(InputError, match=r"cannot write .*No such file"):
        write_matrix(tmp_path / "absent" / "K.csv", K)
