"""Names that load their module on first use, so that an import costs only what is needed."""

import ast
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.resources import files
from typing import Any


def lazy_exports(package: str) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`, for the imports under `if TYPE_CHECKING` in its `__init__`."""

    def load(name: str) -> Any:
        if name not in _homes(package):
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(_homes(package)[name]), name)

    return load, lambda: sorted(vars(sys.modules[package]).get("__all__", _homes(package)))


@cache
def _homes(package: str) -> dict[str, str]:
    tree = ast.parse(files(package).joinpath("__init__.py").read_bytes())
    imports = [node for block in tree.body if isinstance(block, ast.If) for node in block.body]
    return {a.name: str(i.module) for i in imports if isinstance(i, ast.ImportFrom) for a in i.names}
