"""Proteins, DNA and strings: FASTA, or a column of text."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from kreinopt.errors import InputError
from kreinopt.io._files import first_lines, format_of, open_text
from kreinopt.io._names import listing
from kreinopt.io._records import ReadOptions
from kreinopt.io.objects._columns import read_column_of
from kreinopt.io.objects._record import Record
from kreinopt.io.tables import is_number
from kreinopt.support import warn

SUFFIXES = (".fasta", ".fa", ".faa", ".fna", ".fas", ".ffn", ".fsa", ".pep", ".afa")
_TITLE = re.compile(
    r"(.*[\W_])?(seq(uence)?s?|peptides?|proteins?|[dr]na|texts?|strings?|words?)", re.IGNORECASE
)
# As NCBI writes them, [organism=Homo sapiens], and as UniProt does, OS=Homo sapiens OX=9606.
_FIELD = re.compile(r"\[(\w+)=([^\]]*)\]|(?<!\S)(\w+)=(.*?)(?=\s+\[?\w+=|$)")


def _entries(lines: Iterator[str]) -> Iterator[tuple[int, str, list[tuple[int, str]]]]:
    """The line's number and text of each header, and those of the lines below it."""
    entry: tuple[int, str, list[tuple[int, str]]] | None = None
    for number, line in enumerate(map(str.strip, lines), 1):
        if line.startswith(">"):
            if entry:
                yield entry
            entry = (number, line[1:].strip(), [])
        elif line and not line.startswith((";", "#")):
            if entry is None:
                cause = "; convert FASTQ to FASTA" if line.startswith("@") else ""
                raise InputError(f"line {number} does not begin with '>', as a FASTA record does{cause}")
            entry[2].append((number, "".join(line.split())))
    if entry:
        yield entry


def _read_fasta(path: Path, options: ReadOptions) -> list[Record]:
    records, aligned = [], []
    with open_text(path, options.max_bytes // 8) as file:
        for position, (start, header, lines) in enumerate(_entries(file), 1):
            if not header:
                raise InputError(f"record {position} in line {start} has no name")
            name, description = [*header.split(None, 1), ""][:2]
            fields = {a or c: (b or d).strip() for a, b, c, d in _FIELD.findall(description)}
            # Letter case marks repeats or inserts, and a last asterisk the stop codon.
            written = "".join(text for _, text in lines).upper()
            residues = re.sub(r"[-.]", "", written)
            record = Record(f"record {position} in line {start}", name, residues.removesuffix("*"))
            for number, text in lines:
                if stray := re.search(r"[^A-Za-z*.\-]", text):
                    raise InputError(f"{record} has {stray[0]!r} in line {number}, which is no residue")
            aligned += [name] * (residues != written)
            records.append(record._replace(columns={"description": description, **fields}))
    if aligned:
        warn(f"{path}: the gaps of an alignment are taken out of {listing(aligned, 3)}")
    return records


def _likeness(cells: Sequence[str]) -> float:
    """Sequences are long, and have letters only."""
    return sum(len(cell) * (1 if cell.isalpha() else 0.3) for cell in cells if not is_number(cell))


def read(path: Path, options: ReadOptions) -> list[Record]:
    first = next((line for line in first_lines(path) if not line.startswith((";", "#"))), "")
    if format_of(path) in SUFFIXES or first.startswith(">"):
        records = _read_fasta(path, options)
    else:
        records = read_column_of(path, _TITLE, _likeness, options)
    if empty := next((record for record in records if not record.sample), None):
        raise InputError(f"{empty} has an empty sequence")
    return records
