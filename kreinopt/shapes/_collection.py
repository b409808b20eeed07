"""The Reeb graphs of many meshes: in parallel, and through the cache."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import networkx as nx
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from kreinopt.errors import DataWarning, InputError, KreinoptWarning
from kreinopt.shapes._cache import Entry, GraphCache
from kreinopt.shapes._functions import FUNCTIONS
from kreinopt.shapes._read import MAX_BYTES, decode_mesh, mesh_format, read_bytes
from kreinopt.shapes._reeb import SLICES, check_functions, check_slices, reeb_tables

_FILES_SHOWN = 3


def as_list(shapes: Any) -> list[Any]:
    """Shapes as a list. One shape on its own is refused, since a path or a dict iterates too."""
    is_one = isinstance(shapes, str | os.PathLike | Mapping | nx.Graph) or hasattr(shapes, "faces")
    if is_one or not isinstance(shapes, Iterable):
        raise InputError(f"expected a list of shapes, not one {type(shapes).__name__}")
    return list(shapes)


def collection_graphs(
    meshes: Iterable[Any],
    *,
    functions: Iterable[str] = FUNCTIONS,
    slices: int = SLICES,
    cache: str | os.PathLike[str] | None = None,
    n_jobs: int | None = -1,
    progress: Callable[[int, int], object] | None = None,
) -> list[dict[str, nx.Graph]]:
    """The `reeb_graphs` of each mesh or mesh file, in order. A dict of graphs stays as it is.

    `cache` is a folder for the graphs of files. An entry is found by the file's content, the settings and
    the version of the algorithm, so it is never stale. `progress(done, total)` is called after each mesh,
    from the calling thread. A mesh that cannot be used raises an `InputError` that names it.
    """
    meshes, names, slices = as_list(meshes), check_functions(functions), check_slices(slices)
    store = None if cache is None else GraphCache(Path(cache).expanduser(), names, slices)
    todo = [(mesh, row) for row, mesh in enumerate(meshes) if not isinstance(mesh, Mapping)]
    jobs = (delayed(_entry)(mesh, row, names, slices, store) for mesh, row in todo)
    graphs, notes = meshes.copy(), []
    with threadpool_limits(1, user_api="blas"):
        entries = Parallel(n_jobs=n_jobs, require="sharedmem", return_as="generator")(jobs)
        for done, ((mesh, row), entry) in enumerate(zip(todo, entries, strict=True), 1):
            graphs[row] = {name: tables.graph(name, slices) for name, tables in entry.tables.items()}
            if entry.left_out:
                notes.append(f"{mesh}: {entry.left_out}")
            if progress:
                progress(done, len(todo))
    if notes:
        more = f"; and {len(notes) - _FILES_SHOWN} more files" if len(notes) > _FILES_SHOWN else ""
        shown = "; ".join(notes[:_FILES_SHOWN])
        warnings.warn(f"left out what adds no surface, from {shown}{more}", DataWarning, stacklevel=2)
    if store and store.write_error:
        message = f"graphs cannot be cached in {store.folder}: {store.write_error.strerror}"
        warnings.warn(message, KreinoptWarning, stacklevel=2)
    return graphs


def _entry(mesh: Any, row: int, functions: tuple[str, ...], slices: int, cache: GraphCache | None) -> Entry:
    def compute(surface: Any, place: object, left_out: str) -> Entry:
        try:
            return Entry(reeb_tables(surface, functions, slices), left_out)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None

    if not isinstance(mesh, str | os.PathLike):
        return compute(mesh, f"shape {row}", "")
    # The bytes are read once, so the key fits the graphs even if the file changes meanwhile.
    path = Path(mesh)
    content = read_bytes(path, MAX_BYTES)
    key = cache.key(content, mesh_format(path)) if cache else ""
    if cache and (entry := cache.load(key)):
        return entry
    vertices, faces, left_out = decode_mesh(content, path)
    entry = compute((vertices, faces), path, left_out)
    if cache:
        cache.store(key, entry)
    return entry
