"""The comparison of methods."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.studies.benchmark._results import BenchmarkResults
    from kreinopt.studies.benchmark._study import Benchmark

__getattr__, __dir__ = lazy_exports(__name__)
