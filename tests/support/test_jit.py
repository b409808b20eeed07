import runpy

import numba
import pytest

from kreinopt.support import _jit

SOURCE = "from kreinopt.support import compiled\n\n@compiled()\ndef twice(x):\n    return 2 * x\n"


@pytest.fixture
def package(tmp_path, monkeypatch):
    """An installed package with one compiled loop, and an empty cache folder of the user's."""
    monkeypatch.setattr(_jit, "_IN_CHECKOUT", False)
    monkeypatch.setattr(_jit, "user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    (tmp_path / "package").mkdir()
    (tmp_path / "package" / "loops.py").write_text(SOURCE)
    return tmp_path / "package"


def call(package):
    """Imports and calls the loop as a new process would, and tells whether it came from the cache."""
    _jit._cache_folder.cache_clear()
    twice = runpy.run_path(package / "loops.py")["twice"]
    assert twice(21) == 42
    return bool(twice.stats.cache_hits)


def test_an_installed_package_is_cached_without_being_written_to(package):
    assert [call(package), call(package)] == [False, True]
    assert [path.name for path in package.iterdir()] == ["loops.py"]
    assert numba.config.CACHE_DIR == ""


def test_an_upgrade_of_a_neighbouring_file_compiles_anew(package):
    call(package)
    (package / "helpers.py").write_text("LANES = 16\n")
    assert not call(package)


def test_the_users_own_choice_of_folder_stands(package, tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "mine"))
    call(package)
    assert list(tmp_path.glob("mine/*/*.nbi")) and not (tmp_path / "cache").exists()


def test_loops_run_where_nothing_can_be_written(package, tmp_path, monkeypatch):
    # A file where each folder would go stops even root from writing there.
    (tmp_path / "cache").touch()
    (package / "__pycache__").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    assert not call(package)
