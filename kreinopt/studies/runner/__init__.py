"""Isolated, timed runs of any kind, on this machine or on Dask, and the store of their rows."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.studies.runner._dask import joblib_on_dask
    from kreinopt.studies.runner._fingerprint import digest, packed
    from kreinopt.studies.runner._job import Begin, Job, Outcome, failure
    from kreinopt.studies.runner._local import Executor
    from kreinopt.studies.runner._store import Row
    from kreinopt.studies.runner._study import Results, Study, require_few_runs

__getattr__, __dir__ = lazy_exports(__name__)
