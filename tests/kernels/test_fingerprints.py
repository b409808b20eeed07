import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from kreinopt.errors import DataWarning, InputError, MissingExtraError
from kreinopt.kernels import FINGERPRINT_SIMILARITIES, FingerprintKernel, fingerprints_from_smiles

RDKIT_NAMES = {
    "tanimoto": "Tanimoto",
    "dice": "Dice",
    "ochiai": "Cosine",
    "simpson": "Asymmetric",
    "braun_blanquet": "BraunBlanquet",
    "kulczynski": "Kulczynski",
    "mcconnaughey": "McConnaughey",
    "sokal_sneath": "Sokal",
    "sokal_michener": "AllBit",
    "rogot_goldberg": "RogotGoldberg",
}


def all_ten(**options):
    return FingerprintKernel(similarity=FINGERPRINT_SIMILARITIES, **options)


def random_bits(n, n_bits, density=0.3, seed=0):
    return np.random.default_rng(seed).random((n, n_bits)) < density


@pytest.fixture
def rdkit():
    pytest.importorskip("rdkit.DataStructs")
    return sys.modules["rdkit"]


@pytest.mark.parametrize("density", [0.02, 0.5])
def test_every_similarity_agrees_with_rdkit(rdkit, density):
    bits = random_bits(12, 600, density)
    vectors = [rdkit.DataStructs.CreateFromBitString("".join(map(str, row))) for row in bits.astype(int)]
    stack = all_ten().fit(bits[:7]).transform(bits)
    assert stack.shape == (12, 7, 10)
    for m, name in enumerate(FINGERPRINT_SIMILARITIES):
        oracle = getattr(rdkit.DataStructs, f"Bulk{RDKIT_NAMES[name]}Similarity")
        assert_allclose(stack[:, :, m], [oracle(v, vectors[:7]) for v in vectors], atol=1e-12, err_msg=name)


def test_an_empty_fingerprint_shares_nothing_but_equals_itself():
    stack = all_ten().fit_transform([[0, 0, 0, 0], [1, 0, 0, 0], [0, 0, 0, 0]])
    assert_array_equal(stack[0, 2], 1)
    expected = dict.fromkeys(FINGERPRINT_SIMILARITIES, 0)
    expected |= {"mcconnaughey": -1, "sokal_michener": 3 / 4, "rogot_goldberg": 3 / 7}
    assert_allclose(stack[0, 1], list(expected.values()))


@given(
    n_bits=st.integers(1, 40),
    density=st.sampled_from([0, 0.02, 0.5, 0.98, 1]),
    dtype=st.sampled_from(["float32", "float64"]),
)
def test_stacks_are_symmetric_and_bounded_with_a_unit_diagonal(n_bits, density, dtype):
    stack = all_ten(dtype=dtype).fit_transform(random_bits(9, n_bits, density))
    assert stack.dtype == dtype
    assert_array_equal(stack, stack.transpose(1, 0, 2))
    assert_array_equal(stack.diagonal(), 1)
    assert np.abs(stack).max() <= 1


def test_blocks_and_threads_fill_the_whole_matrix():
    bits = random_bits(600, 32)
    assert_allclose(FingerprintKernel(n_jobs=2).fit_transform(bits), 1 - cdist(bits, bits, "jaccard"))


def test_the_stack_is_the_only_large_array():
    bits = random_bits(1000, 64)
    tracemalloc.start()
    stack = all_ten(dtype="float32").fit_transform(bits)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.15 * stack.nbytes
    assert stack[:, :, 3].flags.c_contiguous


@pytest.mark.parametrize("form", [sparse.csr_array, pd.DataFrame, np.uint8, np.float32, np.ndarray.tolist])
def test_the_form_of_the_bits_does_not_matter(form):
    bits = random_bits(5, 600, 0.9)
    assert_array_equal(all_ten().fit_transform(form(bits)), all_ten().fit_transform(bits))


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({}, [[0, 1], [2, 0]], "2 in row 1, column 0"),
        ({}, [[0, np.nan]], "nan in row 0, column 1"),
        ({}, [[0, 1], [1]], "same length"),
        ({}, [0, 1], "one fingerprint a row"),
        ({}, ["CCO"], "fingerprints_from_smiles"),
        ({}, [[0, 1, 1]], "2 bits, but 3"),
        ({"similarity": "tanimotto"}, [[0, 1]], "Choose from: tanimoto"),
        ({"similarity": []}, [[0, 1]], "at least one"),
        ({"dtype": "int8"}, [[0, 1]], "dtype"),
    ],
)
def test_bad_fingerprints_are_explained(options, X, message):
    with pytest.raises(InputError, match=message):
        FingerprintKernel(**options).fit(X).transform([[0, 1]])


def test_rejected_smiles_are_reported_and_labels_stay_aligned(rdkit, capfd):
    smiles = ["CCO", "C(C", None, " c1ccccc1\r\n", "C(C)(C)(C)(C)C", "", "CC O", "CCé", np.nan, "OCC"]
    labels = pd.Series(list("abcdefghij"), index=range(10, 0, -1))
    with pytest.warns(DataWarning, match=r"7 of 10 SMILES were rejected \(row 1, 'C\(C'"):
        molecules = fingerprints_from_smiles(smiles, labels=labels)
    assert molecules.rows.tolist() == [0, 3, 9]
    assert molecules.labels.tolist() == ["a", "d", "j"]
    assert molecules.canonical_smiles.tolist() == ["CCO", "c1ccccc1", "CCO"]
    assert list(molecules.rejected) == [1, 2, 4, 5, 6, 7, 8]
    assert "valence" in molecules.rejected[4]
    # Benzene has one environment of each radius; ethanol has three atoms and three of radius 1.
    assert molecules.fingerprints.sum(axis=1).tolist() == [6, 3, 6]
    assert capfd.readouterr().err == ""


def test_spellings_stereoisomers_and_isotopes_share_a_group(rdkit):
    alanine = ["CC(N)C(=O)O", "C[C@H](N)C(=O)O", "OC(=O)[C@H](N)C", "[2H]C(C)(N)C(=O)O", "[13CH3]C(N)C(=O)O"]
    *same, other = fingerprints_from_smiles([*alanine, "NCCC(=O)O"]).groups
    assert len(set(same)) == 1
    assert other not in same


def test_radius_and_length_are_used(rdkit):
    bits = fingerprints_from_smiles(["CCO"], radius=0, n_bits=512).fingerprints
    assert (bits.shape, bits.sum()) == ((1, 512), 3)


@pytest.mark.parametrize(
    ("smiles", "options", "message"),
    [
        (["C", "?"], {"on_rejected": "raise"}, "row 1"),
        (["?"], {"on_rejected": "ignore"}, "1 of 1"),
        (["C"], {"on_rejected": "drop"}, "on_rejected"),
        (["C"], {"labels": [0, 1]}, "1 SMILES but 2 labels"),
        (["C"], {"n_bits": 0}, "n_bits"),
        ("CCO", {}, "list"),
        ([], {}, "no SMILES"),
    ],
)
def test_bad_smiles_input_is_explained(rdkit, smiles, options, message):
    with pytest.raises(InputError, match=message):
        fingerprints_from_smiles(smiles, **options)


def test_without_rdkit_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "rdkit", None)
    with pytest.raises(MissingExtraError, match="chem"):
        fingerprints_from_smiles(["C"])
