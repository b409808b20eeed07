"""What the readers take and return."""

import os
from dataclasses import asdict, dataclass, field, replace
from numbers import Real
from typing import Any, Literal, Self

import numpy as np

from kreinopt.errors import InputError, either

PathLike = str | os.PathLike[str]
Names = tuple[str, ...]
Kind = str  # "matrix", "stack", or what the samples are, such as "graphs"

MAX_BYTES = 2**31


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """What a file may leave open. With None, the reader decides from the file or asks for the option."""

    key: str | None = None  # the matrix's variable in a .mat or .npz file; "A,B" makes a stack
    labels_key: str | None = None  # the labels' variable, column or graph attribute
    delimiter: str | None = None  # " " stands for any run of blanks
    decimal: str | None = None
    header: bool | None = None
    row_names: bool | None = None
    diagonal: float | Literal["included"] | None = None  # of a triangle or a condensed vector
    # If so, the diagonal is zero, which tells whether a triangle has one. None where the caller has not said.
    dissimilarity: bool | None = None
    max_bytes: int = MAX_BYTES

    def __post_init__(self) -> None:
        kinds = {
            "header": bool | np.bool_,
            "row_names": bool | np.bool_,
            "dissimilarity": bool,
            "max_bytes": Real,
        }
        for name, value in asdict(self).items():
            if not isinstance(value, kinds.get(name, str | Real if name == "diagonal" else str) | None):
                raise InputError(f"{name} cannot be {value!r}.")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise InputError(f"delimiter must be one character and no quote, not {self.delimiter!r}")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', not {self.decimal!r}")
        if self.diagonal not in (None, "included") and (
            isinstance(self.diagonal, str) or not np.isfinite(self.diagonal)
        ):
            raise InputError(f"diagonal must be a finite number or 'included', not {self.diagonal!r}")


@dataclass(frozen=True)
class Wanted:
    """What the caller knows of a matrix before it is read."""

    n_columns: int | None = None  # set for a test matrix: the number of training samples
    column_names: Names | None = None
    labels: bool = True  # whether to look for labels among a file's variables


@dataclass(frozen=True, eq=False)
class Matrix:
    """Numbers, of shape (rows, columns) or (rows, columns, views), with what the file says about them."""

    values: np.ndarray
    row_names: Names | None = None
    column_names: Names | None = None
    labels: np.ndarray | None = None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype=dtype, copy=copy)


@dataclass(frozen=True)
class GraphAttributes:
    """Names of the discrete (`labels`) and continuous (`attrs`) attributes, as `BagOfPaths` takes them."""

    node_labels: Names = ()
    node_attrs: Names = ()
    edge_labels: Names = ()
    edge_attrs: Names = ()

    def __str__(self) -> str:
        named = [f"{kind} {', '.join(names)}" for kind, names in asdict(self).items() if names]
        return "; ".join(named) or "structure alone"


@dataclass(frozen=True, eq=False)
class Dataset:
    """Samples in one order. `data` is an array (matrix, stack), networkx graphs, or the paths of meshes."""

    kind: Kind
    data: Any
    names: Names | None = None
    labels: np.ndarray | None = None
    split: np.ndarray | None = None  # "train", "valid" or "test" for each sample
    parents: dict[str, str] = field(default_factory=dict)  # a class's parent, for classes that have one
    attributes: GraphAttributes = GraphAttributes()
    views: Names = ()  # where each matrix comes from

    def __len__(self) -> int:
        return len(self.data)

    @property
    def is_pairwise(self) -> bool:
        return self.kind in ("matrix", "stack")

    @property
    def y(self) -> np.ndarray:
        """The labels, which must be there."""
        if self.labels is None:
            folders = {
                "meshes": ", a subfolder for each class, or a .cla file",
                "graphs": ", or a subfolder for each class",
            }
            how = either("as y or labels=FILE", "with --labels FILE") + folders.get(self.kind, "")
            raise InputError("The input holds no labels. Give them " + how + ".")
        return self.labels

    @property
    def training_rows(self) -> np.ndarray:
        """All but those that the dataset itself sets aside for testing."""
        return np.arange(len(self)) if self.split is None else np.flatnonzero(self.split != "test")

    def samples(self, rows: np.ndarray, against: np.ndarray) -> Any:
        """Some objects, or a matrix's block."""
        return self.data[np.ix_(rows, against)] if self.is_pairwise else [self.data[row] for row in rows]

    def take(self, rows: np.ndarray) -> Self:
        """These samples alone."""
        if np.array_equal(rows, np.arange(len(self))):
            return self
        names = self.names and tuple(self.names[row] for row in rows)
        labels = None if self.labels is None else self.labels[rows]
        return replace(self, data=self.samples(rows, rows), names=names, labels=labels, split=None)

    def summary(self) -> dict[str, Any]:
        classes = {} if self.labels is None else {"n_classes": len(np.unique(self.labels))}
        compared = {"compared_by": str(self.attributes)} if self.kind == "graphs" else {}
        return {"kind": self.kind, "n_samples": len(self), **classes, **compared}
