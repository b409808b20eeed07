"""The arguments and the groups of options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Labels = Annotated[
    Path | None,
    Option(metavar="FILE", help="The labels, matched by name where there are names; or a .cla file."),
]
LabelsKey = Annotated[
    str | None, Option(metavar="NAME", help="The labels' variable, column or graph attribute.")
]
Kind = Annotated[
    str | None,
    Option("--kind", metavar="KIND", help="series, smiles, sequences or pairs, where no suffix tells."),
]
Key = Annotated[
    str | None,
    Option(metavar="NAME", help="The variable or column with the data. Variables A,B make a stack."),
]
Json = Annotated[bool, Option("--json", help="Print JSON, and nothing else, on stdout.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Show no progress.")]


class Scoring(StrEnum):
    accuracy = "accuracy"
    balanced_accuracy = "balanced_accuracy"
    auc = "auc"
    graded = "graded"


class PathKernel(StrEnum):
    max = "max"
    matching = "matching"


@dataclass(kw_only=True)
class FileOptions:
    kind: Kind = None
    format: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Who wrote a matrix, where its first lines do not tell: phylip, mash, mothur, clustal, fastani, "
            "qiime2, blast, diamond or libsvm; or table.",
        ),
    ] = None
    key: Key = None
    labels_key: LabelsKey = None
    delimiter: Annotated[
        str | None, Option(metavar="CHAR", help="Between the cells of text; 'tab' for a tab.")
    ] = None
    decimal: Annotated[str | None, Option(metavar="CHAR", help="The decimal mark, '.' or ','.")] = None
    header: Annotated[bool | None, Option(help="Whether the first row names the columns.")] = None
    row_names: Annotated[bool | None, Option(help="Whether the first column names the rows.")] = None
    diagonal: Annotated[
        str | None, Option(metavar="VALUE", help="The diagonal that a triangle leaves out, or 'included'.")
    ] = None
    absent: Annotated[
        str | None, Option(metavar="VALUE", help="The value of a pair that has none, or 'error'.")
    ] = None
    repeated: Annotated[
        str | None,
        Option(metavar="RULE", help="For a pair listed again: max, min, mean, sum, first or error."),
    ] = None
    one_way: Annotated[
        str | None,
        Option(metavar="RULE", help="For a pair listed in one direction: mirror, absent or error."),
    ] = None
    directions: Annotated[
        str | None, Option(metavar="RULE", help="For two directions that differ: max, min, mean or keep.")
    ] = None
    max_bytes: Annotated[
        int | None, Option(metavar="N", min=1, help="The limit on a file's unpacked size, 2 GiB by default.")
    ] = None


@dataclass(kw_only=True)
class DataOptions(FileOptions):
    inputs: Annotated[
        list[Path],
        Argument(
            metavar="INPUT...",
            help="Matrices or tables of pairs; or graphs, meshes, sequences, molecules or series.",
        ),
    ]
    labels: Labels = None
    dissimilarity: Annotated[
        bool, Option("--dissimilarity", help="The matrices hold distances: square and double-centre them.")
    ] = False
    squared: Annotated[
        bool, Option("--squared", help="The same for distances that are squared already: only centre them.")
    ] = False
    symmetrize: Annotated[
        bool, Option("--symmetrize", help="Average the training matrix with its transpose.")
    ] = False


@dataclass(kw_only=True)
class CacheOptions:
    cache: Annotated[
        Path | None,
        Option(
            metavar="DIR", envvar="KREINOPT_CACHE", help="Where the graphs of meshes are kept between runs."
        ),
    ] = None
    no_cache: Annotated[bool, Option("--no-cache", help="Neither read nor write that cache.")] = False


@dataclass(kw_only=True)
class KernelOptions(CacheOptions):
    kernel: Annotated[PathKernel, Option(case_sensitive=False, help="For graphs: K_max or K_matching.")] = (
        PathKernel.max
    )
    max_length: Annotated[str, Option(metavar="N", help="The most edges in a path.")] = ""
    node_sigma: Annotated[
        str, Option(metavar="WIDTH", help="The node kernel's width, in multiples of the attributes' spread.")
    ] = ""
    edge_sigma: Annotated[str, Option(metavar="WIDTH", help="For graphs: the edge kernel's width.")] = ""
    degrees: Annotated[
        bool, Option(help="For graphs whose nodes have no continuous attribute: compare their degrees too.")
    ] = True
    functions: Annotated[
        str,
        Option(
            metavar="NAMES", help="For meshes: the scalar functions to average over; all eight by default."
        ),
    ] = ""


@dataclass(kw_only=True)
class MethodOptions:
    method: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="krein (the default), sparse, clip, shift, square, lp, askf (the default for several "
            "matrices), askf-static, askf-minmax, nn, averagemkl, easymkl or simplemkl.",
        ),
    ] = None
    formulation: Annotated[
        list[str] | None, Option(metavar="FILE:CLASS", help="A Formulation of your own, from a Python file.")
    ] = None
    values: Annotated[
        list[str] | None,
        Option(
            "--set", metavar="NAME=VALUES", help="Fix a parameter (C=10) or list values to search (C=1,10)."
        ),
    ] = None
    data: Annotated[
        list[str] | None, Option(metavar="NAME=FILE", help="Per-sample data that a formulation asks for.")
    ] = None
    scoring: Annotated[
        Scoring, Option(metavar="SCORE", help="What tuning maximises: " + ", ".join(Scoring) + ".")
    ] = Scoring.accuracy
    balanced: Annotated[bool, Option("--balanced", help="Weight the classes inversely to their sizes.")] = (
        False
    )
    solver: Annotated[str, Option(metavar="NAME", help="auto, or one that `kreinopt solvers` lists.")] = (
        "auto"
    )
    tol: Annotated[
        float | None, Option(metavar="X", help="The certificate's tolerance, 1e-5 by default.")
    ] = None
    max_iter: Annotated[int | None, Option(metavar="N", help="The limit on iterations for each solve.")] = (
        None
    )
    time_limit: Annotated[
        float | None, Option(metavar="SECONDS", help="The limit on time for each solve.")
    ] = None
    seed: Annotated[int, Option(metavar="N", min=0, max=2**32 - 1, help="Shuffles the folds.")] = 0


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of each dataclass parameter in its place, and give the command the dataclass."""
    own = inspect.signature(command, eval_str=True).parameters
    groups: dict[str, Any] = {name: p.annotation for name, p in own.items() if is_dataclass(p.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(command)
    def run(**given: Any) -> None:
        filled = {
            name: group(**{key: given.pop(key) for key in fields[name]}) for name, group in groups.items()
        }
        command(**given, **filled)

    flat = [
        p.replace(kind=p.KEYWORD_ONLY) for name in own for p in fields.get(name, {name: own[name]}).values()
    ]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in flat}
    return run
