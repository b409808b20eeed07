"""The INPUT paths of the command line as one dataset, for training or for prediction."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kreinopt.errors import InputError, text_of
from kreinopt.io._files import check_shape, format_of, reading
from kreinopt.io._matrices import load_matrix, wanted_columns
from kreinopt.io._names import are_counters, match_names
from kreinopt.io._records import Dataset, Kind, Matrix, PathLike, ReadOptions, Wanted
from kreinopt.io.graphs import is_tu_part, kind_of_file, load_collection
from kreinopt.io.tables import CLASS_LIST_FORMATS, load_labels

_DEFAULTS = ReadOptions()


def _paths(inputs: PathLike | Sequence[PathLike]) -> tuple[list[Path], bool]:
    """The paths, and whether they are matrix files."""
    paths = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else list(map(Path, inputs))
    if not paths:
        raise InputError("no input was given")
    for path in paths:
        with reading(path):
            path.stat()
    matrices = [path for path in paths if not path.is_dir() and not kind_of_file(path)]
    for path in matrices:
        if format_of(path) in CLASS_LIST_FORMATS or is_tu_part(path):
            raise InputError(f"{path}: it is part of a set of graphs or meshes; give their folder")
    if 0 < len(matrices) < len(paths):
        raise InputError(f"{matrices[0]}: a matrix file cannot be mixed with folders, graphs or meshes")
    return paths, bool(matrices)


def _stacked(paths: list[Path], matrices: list[Matrix], square: bool, limit: int) -> Dataset:
    """The matrices as one, with the samples in the order of the first file that names them."""
    named = [(path, m.row_names) for path, m in zip(paths, matrices, strict=True) if m.row_names]
    source, names = min(named, key=lambda pair: are_counters(pair[1]), default=(paths[0], None))
    views, titles, labels = [], [], None
    for path, matrix in zip(paths, matrices, strict=True):
        with reading(path):
            order = match_names(matrix.row_names, names, "the rows", f"those of {source}")
            if len(matrix.values) != len(matrices[0].values):
                raise InputError(
                    f"it has {len(matrix.values)} rows, but {paths[0]} {len(matrices[0].values)}"
                )
            if matrix.labels is not None:
                own = matrix.labels[order]
                if labels is not None and len(
                    differ := np.flatnonzero(own.astype(str) != labels.astype(str))
                ):
                    raise InputError(f"sample {differ[0] + 1} has another label than in the files before")
                labels = own
        values = matrix.values[order][:, order] if square else matrix.values[order]
        views.append(np.atleast_3d(values))
        titles += [str(path)] if values.ndim == 2 else [f"{path}[{k + 1}]" for k in range(values.shape[2])]
    if len(titles) == 1:
        return Dataset("matrix", views[0][:, :, 0], names, labels, views=tuple(titles))
    check_shape((*views[0].shape[:2], len(titles)), limit * len(paths))
    stack = views[0] if len(views) == 1 else np.concatenate(views, axis=2)
    return Dataset("stack", stack, names, labels, views=tuple(titles))


def _square(path: Path, options: ReadOptions, wanted: Wanted) -> Matrix:
    matrix = load_matrix(path, options, wanted)
    n_rows, n_columns = matrix.values.shape[:2]
    if n_rows != n_columns:
        raise InputError(
            f"{path}: it has {n_rows} rows and {n_columns} columns of numbers, but a training matrix is "
            "square, with a row and a column for each sample"
        )
    return matrix


def load_training(
    inputs: PathLike | Sequence[PathLike], *, labels: PathLike | None = None, options: ReadOptions = _DEFAULTS
) -> Dataset:
    """Square matrices (several make a stack), graphs or meshes. A labels file overrides labels among them."""
    paths, are_matrices = _paths(inputs)
    labels_path = None if labels is None else Path(labels)
    if not are_matrices:
        return load_collection(paths, labels_path, options, training=True)
    matrices: list[Matrix] = []
    for path in paths:
        try:
            matrices.append(_square(path, options, Wanted(labels=labels is None)))
        except InputError as error:
            if labels or not matrices or any(matrix.labels is not None for matrix in matrices):
                raise
            raise InputError(text_of(error) + ". If it holds the labels, put --labels before it.") from None
    if labels_path is None:
        return _stacked(paths, matrices, True, options.max_bytes)
    dataset = _stacked(paths, [replace(matrix, labels=None) for matrix in matrices], True, options.max_bytes)
    names, values = load_labels(
        labels_path, dataset.names, len(dataset), options.labels_key, options.max_bytes
    )
    return replace(dataset, names=names, labels=values)


def load_prediction(
    inputs: PathLike | Sequence[PathLike],
    *,
    kind: Kind,
    columns: int | Sequence[str] | None = None,
    labels: Path | None = None,
    options: ReadOptions = _DEFAULTS,
) -> Dataset:
    """New samples for a model that was fitted on data of this kind. Only `labels` gives them labels.

    Test matrices need `columns`: the training samples' names, or their number if they had none.
    """
    paths, are_matrices = _paths(inputs)
    mismatch = (
        f"{paths[0]}: the model was fitted on {'a ' * (kind in ('matrix', 'stack'))}{kind}, but this is"
    )
    if are_matrices != (kind in ("matrix", "stack")):
        raise InputError(f"{mismatch} {'no file or folder of them' if are_matrices else 'no matrix file'}")
    if are_matrices:
        if columns is None:
            raise TypeError("test matrices need the training samples' names or number")
        wanted = replace(wanted_columns(columns), labels=False)
        matrices = [replace(load_matrix(path, options, wanted), labels=None) for path in paths]
        dataset = _stacked(paths, matrices, False, options.max_bytes)
        if labels:
            dataset = replace(
                dataset,
                labels=load_labels(
                    labels, dataset.names, len(dataset), options.labels_key, options.max_bytes
                )[1],
            )
    else:
        dataset = load_collection(paths, labels, options, training=False)
    if not are_matrices and dataset.kind != kind:
        raise InputError(f"{mismatch} {dataset.kind}")
    return dataset if labels else replace(dataset, labels=None)
