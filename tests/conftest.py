import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public data sets, which is not part of the repository."""
    folder = os.environ.get("KREINOPT_DATA")
    if not folder:
        pytest.skip("KREINOPT_DATA does not name the folder of public data sets")
    return Path(folder)
