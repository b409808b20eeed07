import pytest


@pytest.fixture
def save(tmp_path):
    """Writes text, with its line ends as they are, and returns the path."""

    def write(text, name="K.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return write
