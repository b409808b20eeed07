"""Isolated, timed runs on this machine or on Dask, and the store of their rows."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.studies.runner._dask import dask_executor
    from kreinopt.studies.runner._fingerprint import digest, packed
    from kreinopt.studies.runner._job import UNLUCKY, Job, Outcome, software
    from kreinopt.studies.runner._local import Executor, local_executor, require_cores
    from kreinopt.studies.runner._store import Row, open_store

__getattr__, __dir__ = lazy_exports(__name__)
