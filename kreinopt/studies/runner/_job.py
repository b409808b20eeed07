"""What a worker is asked, what it answers, and the software and processor that it runs on."""

import hashlib
import platform
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import kreinopt

# Measured values by column name, and "predictions" as bytes.
Outcome = dict[str, Any]

# Statuses that another try may change.
UNLUCKY = ("timeout", "crashed", "out_of_memory", "error")


@dataclass(frozen=True, kw_only=True)
class Job:
    """The formulation, the solver and the data are pickles, which only the forked worker opens."""

    key: str
    formulation: bytes
    solver: bytes
    data: bytes
    tol: float
    deadline: float
    memory_limit: float | None
    purpose: Literal["time", "check statement", "check options"] = "time"


def software() -> dict[str, str]:
    """The versions that a result depends on. `source` tells an edited kreinopt from a released one."""
    root, source = Path(kreinopt.__file__).parent, hashlib.sha256()
    for folder in ("support", "validation", "gram", "program", "formulations", "solvers", "estimators"):
        for file in sorted((root / folder).rglob("*.py")):
            source.update(file.read_text(encoding="utf-8").encode())
    return {
        "python": ".".join(platform.python_version_tuple()[:2]),
        **{package: version(package) for package in ("kreinopt", "cvxpy", "numpy", "scipy", "numba")},
        "source": source.hexdigest()[:12],
    }


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(models, platform.processor() or platform.machine())
