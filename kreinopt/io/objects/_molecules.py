"""Molecules as SMILES: from a column, a .smi file or an SD file."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from kreinopt.errors import InputError
from kreinopt.io._files import format_of, open_text
from kreinopt.io._records import ReadOptions
from kreinopt.io.objects._columns import delimiter_of, read_column_of, records_of
from kreinopt.io.objects._record import Record
from kreinopt.io.tables import JOINT, Row, is_number, read_table
from kreinopt.kernels.molecules import chem, parse

_SMILES_FILES, _SD_FILES = (".smi", ".smiles", ".ism", ".can"), (".sdf", ".sd", ".mol")
SUFFIXES = _SMILES_FILES + _SD_FILES
_TITLE = re.compile(r".*smiles.*|mol(ecule)?|structure", re.IGNORECASE)


def _fault_of(smiles: str) -> str | None:
    try:
        parse(smiles)
    except InputError as error:
        return f"{smiles[:40]!r}: {error}"
    return None


def _likeness(cells: Sequence[str]) -> float:
    return sum(_fault_of(cell) is None for cell in cells)


def _read_smi(path: Path, options: ReadOptions) -> list[Record]:
    """A SMILES begins each line. What follows is a name, which may hold blanks, or else further columns."""
    delimiter = options.delimiter or delimiter_of(path, " ")
    rows = read_table(path, delimiter, options.max_bytes // 8).rows
    rows = [row for row in rows if not row.text.startswith("#") or _TITLE.fullmatch(row.cell(0))]
    if not rows:
        return []
    has_header = any(map(_TITLE.fullmatch, rows[0].cells))
    if not options.delimiter and not has_header and any(" " in row.cell(0) for row in rows[:2]):
        rows, delimiter = read_table(path, " ", options.max_bytes // 8).rows, " "  # the names hold that mark
    if delimiter == " " and len({row.width for row in rows}) > 1:
        is_labelled = all(row.width > 1 and is_number(row.cells[-1]) for row in rows[has_header:])
        rows = [_with_one_name(row, is_labelled) for row in rows]
    return records_of(rows, _TITLE, _likeness, options, options.key or (None if has_header else "1"))


def _with_one_name(row: Row, is_labelled: bool) -> Row:
    smiles, *rest = row.cells
    cells = [smiles, " ".join(rest[:-1]), rest[-1]] if is_labelled else [smiles, " ".join(rest)]
    return Row(row.line, JOINT.join(cells), len(cells))


def _blocks(lines: Iterator[str]) -> Iterator[tuple[int, list[str]]]:
    start = 1
    block: list[str] = []
    for number, line in enumerate(lines, 1):
        if line.strip() == "$$$$":
            yield start, block
            start, block = number + 1, []
        else:
            block.append(line)
    if any(map(str.strip, block)):
        yield start, block


def _smiles_of(block: str) -> str:
    Chem = chem()
    molecule = Chem.MolFromMolBlock(block)
    if molecule is None:
        unchecked = Chem.MolFromMolBlock(block, sanitize=False)
        problems = () if unchecked is None else Chem.DetectChemistryProblems(unchecked)
        raise InputError(problems[0].Message().strip() if problems else "its connection table is damaged")
    parse(smiles := Chem.MolToSmiles(molecule))
    return smiles


def _read_sdf(path: Path, options: ReadOptions) -> Iterator[Record]:
    """The fields are read apart from the structure, so that a record that RDKit rejects keeps its name."""
    with open_text(path, options.max_bytes // 8) as file:
        for position, (start, block) in enumerate(_blocks(file), 1):
            structure, end, data = "".join(block).partition("\nM  END")
            found = re.findall(r"^>[^<\n]*<(.+)>[^\n]*\n((?:[^\n]*\S[^\n]*\n?)*)", data, re.MULTILINE)
            fields = {name: value.strip() for name, value in found}
            name = structure.partition("\n")[0].strip()
            record = Record(f"record {position} in line {start}", name, None, columns=fields)
            try:
                yield record._replace(sample=_smiles_of(f"{structure}{end}\n"))
            except InputError as error:
                yield record._replace(fault=str(error))


def read(path: Path, options: ReadOptions) -> list[Record]:
    with chem().rdBase.BlockLogs():
        if format_of(path) in _SD_FILES:
            return list(_read_sdf(path, options))
        is_smi = format_of(path) in _SMILES_FILES
        records = _read_smi(path, options) if is_smi else read_column_of(path, _TITLE, _likeness, options)
        return [record._replace(fault=_fault_of(record.sample)) for record in records]
