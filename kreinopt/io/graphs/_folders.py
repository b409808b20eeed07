"""Collections of one file a sample: names, classes and the split, from folders or from class lists."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kreinopt.errors import InputError
from kreinopt.io._files import stem_of
from kreinopt.io._names import as_labels, check_distinct, listing
from kreinopt.io._records import Dataset, Kind, Names

_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "valid"),
    **dict.fromkeys(("test", "testing"), "test"),
}


class Sample(NamedTuple):
    path: Path
    label: str | None = None
    split: str | None = None


def files_in(folder: Path) -> list[Path]:
    """Every file below a folder, in natural order, without the hidden ones that systems leave there."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}")

    found = []
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        above = {path.resolve() for path in (Path(parent), *Path(parent).parents)}
        folders[:] = [
            name
            for name in folders
            if not name.startswith((".", "__MACOSX")) and Path(parent, name).resolve() not in above
        ]
        found += [Path(parent, name) for name in files if not name.startswith(".")]
    return sorted(found, key=lambda path: (re.sub(r"\d+", lambda n: n[0].zfill(20), path.as_posix()), path))


def split_of(class_list: Path) -> str | None:
    """The split that a class list's name announces, as in train.cla or coarse1Test.cla."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", stem_of(class_list))
    return next((_SPLITS[word.lower()] for word in words if word.lower() in _SPLITS), None)


def by_folder(root: Path, paths: Sequence[Path]) -> list[Sample]:
    """The class is the first folder that is no split, below any folders that all samples share."""
    folders = [path.parent.relative_to(root).parts for path in paths]
    splits = [next((_SPLITS[f.lower()] for f in parts if f.lower() in _SPLITS), None) for parts in folders]
    classes = [[f for f in parts if f.lower() not in _SPLITS] for parts in folders]
    shared = 0
    while classes and all(
        len(parts) > shared + 1 and parts[shared] == classes[0][shared] for parts in classes
    ):
        shared += 1
    labels = [parts[shared] if parts else None for parts in classes]
    return [Sample(*fields) for fields in zip(paths, labels, splits, strict=True)]


def by_class_lists(
    lists: dict[Path, list[tuple[str, str]]], found: Sequence[Sample], spell: Callable[[str], str]
) -> list[Sample]:
    """The files that the lists name, each with its class. `spell` gives entries and stems one form."""
    files: dict[str, list[Sample]] = {}
    for sample in found:
        files.setdefault(spell(stem_of(sample.path)), []).append(sample)
    samples: dict[Path, Sample] = {}
    for source, entries in lists.items():
        if missing := [entry for entry, _ in entries if spell(entry) not in files]:
            raise InputError(f"{source}: there is no file for {listing(missing)}")
        for entry, label in entries:
            split = split_of(source) if len(lists) > 1 else None
            matches = files[spell(entry)]
            (path, _, folder_split), *others = [s for s in matches if split and s.split == split] or matches
            if others:
                raise InputError(f"{source}: {entry!r} may be {path} or {others[0].path}")
            if path in samples:
                raise InputError(
                    f"{source}: {entry!r} is listed twice in {listing(p.name for p in lists)}; "
                    "give one class list, or the folder of one classification, as the labels"
                )
            samples[path] = Sample(path, label, split or folder_split)
    return [samples[sample.path] for sample in found if sample.path in samples]


def names_of(paths: Sequence[Path]) -> Names:
    """The files' stems. Where those repeat, their folders are added, and then their suffixes."""
    whole = [path.absolute() for path in paths]
    root = os.path.commonpath([path.parent for path in whole])
    relative = [path.relative_to(root) for path in whole]
    for names in (
        tuple(map(stem_of, relative)),
        tuple((path.parent / stem_of(path)).as_posix() for path in relative),
        tuple(path.as_posix() for path in relative),
    ):
        if len(set(names)) == len(names):
            break
    check_distinct(names, "the files")
    return names


def _all_or_none(samples: Sequence[Sample], values: list[str | None], what: str) -> list[str] | None:
    known = [value for value in values if value is not None]
    if known and len(known) < len(values):
        odd = [sample.path.name for sample, value in zip(samples, values, strict=True) if value is None]
        raise InputError(f"other files have {what}, but these do not: {listing(odd)}")
    return known or None


def collection(kind: Kind, samples: Sequence[Sample]) -> Dataset:
    """A dataset whose data are the samples' paths."""
    labels = _all_or_none(samples, [sample.label for sample in samples], "a class")
    split = _all_or_none(samples, [sample.split for sample in samples], "a train or test split")
    paths = [sample.path for sample in samples]
    return Dataset(
        kind,
        paths,
        names_of(paths),
        None if labels is None else as_labels(labels),
        np.array(split) if len(set(split or ())) > 1 else None,
    )
