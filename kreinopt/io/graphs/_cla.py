"""Class lists in the Princeton Shape Benchmark's .cla format."""

import re
from pathlib import Path

from kreinopt.errors import InputError
from kreinopt.io._files import open_text, reading


def model_key(name: str) -> str:
    """One form for a model's number and its file's stem: 12, m12 and D00012 are the same."""
    numbered = re.fullmatch(r"\D*?0*([0-9]+)", name)
    return numbered[1] if numbered else name.casefold()


def read_cla(path: Path, limit: int) -> tuple[list[tuple[str, str]], dict[str, str]]:
    """Each model with its class, and the parent of each class that has one."""
    with reading(path), open_text(path, limit) as file:
        lines = [(number, line.split()) for number, line in enumerate(file, 1) if line.strip()]
        totals = lines[1][1] if len(lines) > 1 and lines[0][1][0].upper() == "PSB" else []
        if len(totals) != 2 or not all(total.isdecimal() for total in totals):
            raise InputError(
                "a .cla file begins with 'PSB 1' and a line with its numbers of classes and models"
            )
        classes: dict[str, tuple[str, int, list[str]]] = {}
        for number, words in lines[2:]:
            if len(words) == 3 and words[2].isdecimal() and words[0] not in classes:
                members: list[str] = []
                classes[words[0]] = (words[1], int(words[2]), members)
            elif len(words) == 1 and classes:
                members.append(words[0])
            else:
                raise InputError(f"line {number} is neither a new class (name, parent, size) nor one model")
        for name, (parent, size, members) in classes.items():
            if len(members) != size:
                raise InputError(f"the class {name!r} announces {size} models and lists {len(members)}")
            if parent != "0" and parent not in classes:
                raise InputError(f"the class {name!r} has the parent {parent!r}, which is no class")
        entries = [(model, name) for name, (_, _, members) in classes.items() for model in members]
        if len(entries) != int(totals[1]):
            raise InputError(f"it announces {totals[1]} models and lists {len(entries)}")
    return entries, {name: parent for name, (parent, _, _) in classes.items() if parent != "0"}
