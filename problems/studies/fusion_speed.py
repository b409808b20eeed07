"""ASKF against the eigendecompositions that it needs, on mfeat and on a whole Tox21 assay."""

import tracemalloc

import numpy as np
import scipy.linalg
from sklearn.metrics import roc_auc_score

from kreinopt import ASKFClassifier
from kreinopt.kernels import FINGERPRINT_SIMILARITIES, FingerprintKernel
from problems.studies._data import load_tox21, mfeat_task
from problems.studies._timing import race, report, run_script


def decompose(K):
    return scipy.linalg.eigh(K, driver="evd")


def mfeat(n):
    stack, y, test_stack, y_test = mfeat_task(n)
    ASKFClassifier().fit(stack[:40, :40], y[:40])  # numba compiles here
    contenders = {
        "six": lambda: [decompose(stack[:, :, m]) for m in range(stack.shape[2])],
        "ours": lambda: ASKFClassifier().fit(stack, y),
    }
    seconds, results = race(contenders, 5)
    return {
        "six decompositions (s)": seconds["six"],
        "fit (s)": seconds["ours"],
        "fit / decompositions": seconds["ours"] / seconds["six"],
        "accuracy": results["ours"].score(test_stack, y_test),
        "majority": np.unique(y_test, return_counts=True)[1].max() / len(y_test),
    }


def tox21(n_rows, n_components):
    molecules = load_tox21("SR-MMP", n_rows=n_rows)
    stack = FingerprintKernel(similarity=FINGERPRINT_SIMILARITIES).fit_transform(molecules.fingerprints)
    model = ASKFClassifier(n_components=n_components)

    def fit():
        tracemalloc.start()
        model.fit(stack, molecules.labels)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    interleaved = np.ascontiguousarray(stack)  # as np.stack(matrices, axis=-1) lays it out
    contenders = {
        "one": lambda: len(decompose(stack[:, :, 0])),
        "interleaved": lambda: model.fit(interleaved, molecules.labels),
        "ours": fit,
    }
    seconds, results = race(contenders, 1)
    return {
        "rows": len(stack),
        "one decomposition (s)": seconds["one"],
        "fit (s)": seconds["ours"],
        "fit / decomposition": seconds["ours"] / seconds["one"],
        "the same in C order": seconds["interleaved"] / seconds["one"],
        "peak with the stack / stack": 1 + results["ours"] / stack.nbytes,
        "AUC on the training rows": roc_auc_score(molecules.labels, model.decision_function(stack)),
    }


def main(quick=False):
    return report(
        {
            "mfeat": lambda: mfeat(60 if quick else 1000),
            "mfeat, 300 rows": lambda: mfeat(45 if quick else 300),
            "SR-MMP": lambda: tox21(*((200, 20) if quick else (None, 512))),
        }
    )


if __name__ == "__main__":
    run_script(main)
