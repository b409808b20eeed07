"""When does flipping the spectrum beat the alternatives, and when does ASKF beat the mean of the kernels?

Three benchmarks over small, balanced subsets of the public data. They go to build/which-method and resume there.
"""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from kreinopt.io import read_dataset
from kreinopt.kernels import FingerprintKernel, dtw_distances, fingerprints_from_smiles
from kreinopt.studies import Benchmark, StudyData
from problems.studies._data import TOX21_ASSAYS, load_mfeat, load_tox21, mfeat_kernels
from problems.studies._timing import data_folder, run_script

SAMPLES, CLASSES, FOLDS = 150, 3, 3
SINGLE = {"flip": "krein", "clip": "clip", "shift": "shift", "ignore": "raw", "LP-SVM": "lp", "1-NN": "nn"}
FUSION = {"mean": "krein", "ASKF": "askf"}
VALUES = {"flip": "svr", "ignore": "raw"}
SIMILARITIES = ("tanimoto", "simpson", "kulczynski", "mcconnaughey")
# No kernel is chosen by one method's score, which would favour that method.
PATHS, CENTRED = {"max_length": 2}, {"dissimilarity": True, "transform": "squared"}


def drawn(y):
    """Rows of the largest classes, in equal numbers where they have enough."""
    classes, counts = np.unique(y, return_counts=True)
    kept, random = classes[np.argsort(-counts, kind="stable")[:CLASSES]], np.random.default_rng(0)
    return np.sort(
        np.concatenate([random.permutation(np.flatnonzero(y == c))[: SAMPLES // len(kept)] for c in kept])
    )


def from_files(name, labels=None, labels_key=None, **options):
    reading = {"labels_key": labels_key, "dissimilarity": options.get("dissimilarity")}
    dataset = read_dataset(data_folder() / name, labels=labels and data_folder() / labels, **reading)
    return {"source": replace(dataset.take(drawn(dataset.y)), split=None), **options}


@cache
def series(name):
    """Three distances: DTW within a tenth of the length, the same of the differences, and the Euclidean one."""
    table = np.vstack([np.loadtxt(file) for file in sorted((data_folder() / "ucr" / name).glob("*.tsv"))])
    table = table[drawn(table[:, 0])]
    X, window = table[:, 1:], (table.shape[1] - 1) // 10
    views = [
        dtw_distances(X, window=window),
        dtw_distances(np.diff(X), window=window),
        dtw_distances(X, window=0),
    ]
    return np.dstack(views), table[:, 0].astype(int)


@cache
def assay(name):
    """Each molecule once."""
    molecules = load_tox21(name, n_rows=3000)
    rows = np.unique(molecules.groups, return_index=True)[1]
    rows = rows[drawn(molecules.labels[rows])]
    return FingerprintKernel(similarity=SIMILARITIES).fit_transform(
        molecules.fingerprints[rows]
    ), molecules.labels[rows]


def ucr_names():
    return sorted(folder.name for folder in (data_folder() / "ucr").iterdir() if folder.is_dir())


def single_sets():
    yield "aural sonar", from_files("proximity/aural_sonar.mat")
    yield "Protein", from_files("proximity/Protein.mat")
    yield "Voting", from_files("proximity/Voting.mat")
    yield "newsgroups", from_files("proximity/newsgroups.npy", "proximity/newsgroups-labels.npy", **CENTRED)
    yield (
        "SCOP",
        from_files("scop/top10-blastp.m8.gz", "scop/top10-labels.tsv", "superfamily", transform="none"),
    )
    yield "Mash", from_files("pairs/mash-dist.tab", "pairs/mash-labels.tsv", **CENTRED)
    yield "MUTAG", from_files("tu/MUTAG", **PATHS)
    for name in ("BZR", "ENZYMES", "Letter-med"):
        yield name, from_files(f"tu/{name}", node_sigma=0.5, **PATHS)
    yield "shrec11", from_files("shrec11", node_sigma=0.5)
    views, digits = load_mfeat(ten_classes=True)
    rows = drawn(digits)
    yield "mfeat", StudyData(views[rows], digits[rows], kernel=mfeat_kernels())
    for name in TOX21_ASSAYS:
        stack, y = assay(name)
        yield name, (stack[:, :, SIMILARITIES.index("simpson")], y)
    for name in ucr_names():
        stack, y = series(name)
        yield name, {"source": (stack[:, :, 0], y), **CENTRED}


def stacks():
    """Of two classes, since ASKF is slow."""
    views, parity = load_mfeat()
    rows = drawn(parity)
    yield "mfeat", StudyData(views[rows], parity[rows], kernel=mfeat_kernels())
    yield from ((name, assay(name)) for name in TOX21_ASSAYS)
    for name in ucr_names():
        if len(set(series(name)[1])) == 2:
            yield name, {"source": series(name), **CENTRED}


def value_sets():
    for name, column in {"ESOL": "measured log solubility in mols per litre", "Lipophilicity": "exp"}.items():
        table = pd.read_csv(data_folder() / "molecules" / f"{name}.csv").sample(2 * SAMPLES, random_state=0)
        molecules = fingerprints_from_smiles(table["smiles"].str.strip())
        K = FingerprintKernel(similarity="simpson").fit_transform(molecules.fingerprints)
        yield name, {"source": (K, table[column].to_numpy()), "regress": True, "groups": molecules.groups}


def main(quick=False, folder=Path("build/which-method")):
    questions = {
        "spectrum": (SINGLE, single_sets),
        "fusion": (FUSION, stacks),
        "values": (VALUES, value_sets),
    }
    found = {}
    for name, (methods, sets) in list(questions.items())[: 1 if quick else None]:
        data = dict([next(sets())] if quick else sets())
        benchmark = Benchmark(
            dict(list(methods.items())[:1]) if quick else methods, data, folds=FOLDS, name=name
        )
        found[name] = results = benchmark.run(folder / "store.sqlite")
        results.save(folder / name)
        print(
            (folder / name / "scores.md").read_text(encoding="utf-8"), f"Friedman's p: {results.friedman_p}"
        )
        print(results.to_frame("wilcoxon").to_string(), *results.notes, sep="\n", flush=True)
    return found


if __name__ == "__main__":
    run_script(main)
