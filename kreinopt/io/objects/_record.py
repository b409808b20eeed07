"""One sample as a reader finds it."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple


class Record(NamedTuple):
    place: str  # as an error names it, such as "row 7"
    name: str | None
    sample: Any
    label: str | None = None  # where the format itself has a place for one
    columns: Mapping[str, str] = MappingProxyType({})  # what else the file says of it
    fault: str | None = None  # why it has to be left out

    def __str__(self) -> str:
        return f"{self.place} ({self.name[:60]!r})" if self.name else self.place
