import shutil
import socket
from pathlib import Path

import pytest


@pytest.fixture
def old_store(tmp_path):
    """A copy of a store that format version 1 wrote."""
    return Path(shutil.copy(Path(__file__).with_name("store-v1.sqlite"), tmp_path / "store.sqlite"))


@pytest.fixture
def closed_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
