"""A fitted classifier as JSON values and plain arrays, and the classifier that they make again."""

from dataclasses import asdict
from typing import Any

import numpy as np
from sklearn.metrics.pairwise import kernel_metrics

from kreinopt.errors import InputError
from kreinopt.estimators import (
    Function,
    NearestNeighbour,
    Precomputed,
    Similarity,
    StatementClassifier,
    Transformed,
)
from kreinopt.kernels import (
    Arrays,
    Meta,
    export_part,
    export_samples,
    from_json,
    restore_part,
    restore_samples,
    to_json,
)
from kreinopt.solvers import Certificate, Solution, Status

# Timings are left out, so that equal models give equal files.
_SUMMARY = ("objective", "solver", "iterations", "statement", "caveat")
_SHARES = ("kernel_weights_", "kernel_contributions_")


class SavedClassifier(StatementClassifier):
    """Coefficients and their kernel, with no formulation."""


def export_classifier(model: Any, arrays: Arrays) -> Meta:
    _require_storable(model)
    names = getattr(model, "feature_names_in_", None)
    meta = {
        "classes": _export_classes(model.classes_, arrays),
        "n_features": to_json(getattr(model, "n_features_in_", None)),
        "feature_names": None if names is None else list(names),
    }
    if isinstance(model, NearestNeighbour):
        arrays.update(codes=model.codes_, self_similarities=model.self_similarities_)
        named = {"column_names": to_json(model._column_names)} if model._column_names else {}
        return {"rule": "nearest", **meta, **named}
    arrays.update(
        coef=model.coef_, intercept=model.intercept_, support=model.support_, columns=model._columns
    )
    arrays.update({name.rstrip("_"): getattr(model, name) for name in _SHARES if hasattr(model, name)})
    return {
        "rule": "coefficients",
        **meta,
        "column_names": to_json(model._column_names),
        "kernel": _export_kernel(model._similarity, arrays),
        "solutions": [_export_solution(solution) for solution in model.solutions_],
    }


def restore_classifier(meta: Meta, arrays: Arrays) -> Any:
    restore = {"coefficients": _restore_coefficients, "nearest": _restore_nearest}[meta["rule"]]
    classes = _restore_classes(meta["classes"], arrays)
    model = restore(meta, arrays, len(classes))
    model.classes_ = classes
    if meta["n_features"] is not None:
        model.n_features_in_ = meta["n_features"]
    if meta["feature_names"] is not None:
        model.feature_names_in_ = np.array(meta["feature_names"], dtype=object)
    return model


def _require_storable(model: Any) -> None:
    kind = type(model)
    base = next((base for base in (StatementClassifier, NearestNeighbour) if isinstance(model, base)), None)
    if base is None:
        raise InputError(f"A {kind.__name__} cannot be stored: it is not one of kreinopt's classifiers.")
    if not (hasattr(model, "coef_") or hasattr(model, "codes_")):
        raise InputError(f"The {kind.__name__} is not fitted, so there is nothing to save.")
    for name in ("decision_function", "predict", "predict_proba"):
        if hasattr(base, name) and getattr(kind, name) is not getattr(base, name):
            raise InputError(
                f"A {kind.__name__} cannot be stored: it has a {name} of its own, which is code."
            )


def _restore_coefficients(meta: Meta, arrays: Arrays, n_classes: int) -> Any:
    coef, intercept = arrays["coef"], arrays["intercept"]
    n_problems = 1 if n_classes == 2 else n_classes
    if (
        n_classes < 2
        or coef.ndim not in (2, 3)
        or len(coef) != n_problems
        or intercept.shape != (n_problems,)
    ):
        raise ValueError("the coefficients do not fit the classes")
    if not (np.isfinite(coef).all() and np.isfinite(intercept).all()):
        raise ValueError("the coefficients are not finite")
    model = SavedClassifier()
    model.coef_, model.intercept_, model.support_ = coef, intercept, arrays["support"]
    model._columns = _positions(arrays, "columns", coef.shape[1])
    model._column_names = from_json(meta["column_names"])
    model.kernel, model._similarity = _restore_kernel(meta["kernel"], arrays)
    model.solutions_ = [_restore_solution(solution) for solution in meta["solutions"]]
    model.n_iter_ = np.array([solution.iterations for solution in model.solutions_])
    for name in _SHARES:
        if name.rstrip("_") in arrays:
            setattr(model, name, arrays[name.rstrip("_")])
    return model


def _restore_nearest(meta: Meta, arrays: Arrays, n_classes: int) -> Any:
    codes, diagonals = _positions(arrays, "codes", n_classes), arrays["self_similarities"]
    if diagonals.shape[:-1] != codes.shape or not np.isfinite(diagonals).all():
        raise ValueError("the self-similarities do not fit the training samples")
    model = NearestNeighbour()
    model.codes_, model.self_similarities_ = codes, diagonals
    model._column_names = from_json(meta.get("column_names"))
    return model


def _positions(arrays: Arrays, name: str, length: int) -> np.ndarray:
    positions = arrays[name]
    if positions.dtype.kind != "i" or positions.ndim != 1 or positions.min() < 0 or positions.max() >= length:
        raise ValueError(f"the {name} do not fit the rest of the model")
    return positions


def _export_classes(classes: np.ndarray, arrays: Arrays) -> list[Any] | None:
    """Labels that are Python objects go into the document: NumPy would pickle them."""
    if classes.dtype.hasobject:
        return [to_json(label) for label in classes]
    arrays["classes"] = classes
    return None


def _restore_classes(labels: list[Any] | None, arrays: Arrays) -> np.ndarray:
    return arrays["classes"] if labels is None else np.fromiter(map(from_json, labels), dtype=object)


def _export_kernel(similarity: Similarity, arrays: Arrays) -> Meta:
    if isinstance(similarity, Precomputed):
        return {"kind": "precomputed"}
    if isinstance(similarity, Transformed):
        return {"kind": "transformer", **export_part(similarity.transformer, "kernel", arrays)}
    if callable(similarity.function):
        name = getattr(similarity.function, "__name__", type(similarity.function).__name__)
        raise InputError(
            f"The callable kernel {name} cannot be stored: a model file holds no code. "
            "Use a named kernel or a kreinopt transformer, or fit on the precomputed matrix."
        )
    return {
        "kind": "named",
        "name": similarity.function,
        "params": {name: to_json(value) for name, value in similarity.params.items()},
        "samples": export_samples(similarity.columns, "kernel.samples", arrays),
    }


def _restore_kernel(meta: Meta, arrays: Arrays) -> tuple[Any, Similarity]:
    """An estimator's `kernel` parameter, and the fitted kernel."""
    if meta["kind"] == "precomputed":
        return "precomputed", Precomputed()
    if meta["kind"] == "transformer":
        transformer = restore_part(meta, "kernel", arrays)
        return transformer, Transformed(transformer)
    if meta["name"] not in kernel_metrics():
        raise ValueError(f"unknown kernel {meta['name']!r}")
    params = {name: from_json(value) for name, value in meta["params"].items()}
    samples = restore_samples(meta["samples"], "kernel.samples", arrays)
    return meta["name"], Function(meta["name"], params, samples)


def _export_solution(solution: Solution) -> Meta:
    return {
        "status": str(solution.status),
        **{name: _plain(getattr(solution, name)) for name in _SUMMARY},
        "certificate": {name: _plain(value) for name, value in asdict(solution.certificate).items()},
        "history": [float(objective) for objective in solution.history],
        "declined": dict(solution.declined),
    }


def _restore_solution(meta: Meta) -> Solution:
    return Solution(
        status=Status(meta["status"]),
        **{name: meta[name] for name in _SUMMARY},
        certificate=Certificate(**meta["certificate"]),
        history=tuple(meta["history"]),
        declined=meta["declined"],
    )


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic | np.ndarray) else value
