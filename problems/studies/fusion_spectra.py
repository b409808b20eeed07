"""Table 1 of Münch et al. (2022): the size and spectrum of five Tox21 assays, and of mfeat as a stand-in."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.linalg
import scipy.sparse.linalg

from kreinopt.kernels import FINGERPRINT_SIMILARITIES, FingerprintKernel, spectrum_report
from problems.studies._data import MFEAT_VIEWS, TOX21_ASSAYS, load_mfeat, load_tox21, mfeat_kernels
from problems.studies._timing import run_script
from problems.studies.fusion_folds import FOLDER, INDEFINITE, Row, run_parts


def fingerprint_spectra(fingerprints: np.ndarray) -> list[Row]:
    """Equal rows are merged and weighted by the root of their count, which keeps every nonzero eigenvalue."""
    distinct, counts = np.unique(fingerprints, axis=0, return_counts=True)
    roots, n, rows = np.sqrt(counts, dtype=np.float32), len(fingerprints), []
    for name in FINGERPRINT_SIMILARITIES:
        K = FingerprintKernel(similarity=name, dtype="float32").fit_transform(distinct)
        K *= roots
        K *= roots[:, None]
        if name in INDEFINITE:
            values = scipy.linalg.eigvalsh(K.T, overwrite_a=True, check_finite=False).astype(float)
        else:  # semi-definite by its formula, and singular once a row repeats
            values = np.append(0.0, scipy.sparse.linalg.eigsh(K, 1, v0=roots, return_eigenvectors=False))
        negative = np.abs(values[values < 0]).sum()
        # The eigenvalues sum to the trace, n.
        iota = negative / (n + 2 * negative)
        rows.append({"kernel": name, "n": n, "iota": iota, "smallest": values[0], "largest": values[-1]})
    return rows


def _tox21(assay: str, n_rows: int | None) -> list[Row]:
    return fingerprint_spectra(load_tox21(assay, n_rows=n_rows).fingerprints)


def _mfeat(every: int) -> list[Row]:
    X, y = load_mfeat()
    K = mfeat_kernels().fit_transform(X[np.arange(0, len(y), every)])
    return [
        {"kernel": view, "n": len(K), "iota": r.indefiniteness, "smallest": r.smallest, "largest": r.largest}
        for view, r in zip(MFEAT_VIEWS, spectrum_report(K), strict=True)
    ]


def main(quick: bool = False, folder: Path = FOLDER) -> pd.DataFrame:
    assays, n_rows, every = (TOX21_ASSAYS[-1:], 200, 20) if quick else (TOX21_ASSAYS, None, 1)
    parts = {(assay, 0): partial(_tox21, assay, n_rows) for assay in assays}
    parts["mfeat", 0] = partial(_mfeat, every)
    rows = run_parts("spectra", FINGERPRINT_SIMILARITIES, parts, None if quick else folder)
    table = rows.groupby("data", sort=False).agg(
        M=("kernel", "size"),
        N=("n", "first"),
        mean_iota=("iota", "mean"),
        smallest=("smallest", "min"),
        largest=("largest", "max"),
    )
    print(f"\n{table.round(3).to_string()}")
    by_kernel = rows[rows["iota"] > 0].pivot(index="kernel", columns="data", values="iota")
    print(f"\nι of the indefinite kernels\n{by_kernel.round(3).to_string(na_rep='')}")
    return table


if __name__ == "__main__":
    run_script(main)
