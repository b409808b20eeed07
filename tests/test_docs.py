"""The code in the manual runs, and its links lead somewhere."""

import importlib
import pkgutil
import re
import sys
import types
from pathlib import Path

import matplotlib
import pytest

import kreinopt
from kreinopt.solvers import _registry

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *ROOT.glob("problems/*.md"), *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=name)
def test_code_runs(page, tmp_path, monkeypatch, warm_server):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(_registry, "_registered", {})
    module = types.ModuleType("manual_page")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    for number, code in enumerate(blocks(page), 1):
        exec(compile(code, f"{name(page)}, block {number}", "exec"), vars(module))


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([^)#:\s]+)(?:#[^)]*)?\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def exports(module):
    module = importlib.import_module(module)
    return {name: getattr(module, name) for name in getattr(module, "__all__", ())}


def test_every_public_name_is_on_an_api_page_and_has_a_docstring():
    pages = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs" / "api").glob("*.md"))
    shown = {}
    for module in re.findall(r"^::: (\S+)", pages, re.MULTILINE):
        shown |= exports(module)
    packages = {module.name for module in pkgutil.iter_modules(kreinopt.__path__)} - {"__main__", "cli"}
    public = {name for package in packages for name in exports(f"kreinopt.{package}")}
    assert public | set(kreinopt.__all__) == set(shown)
    assert [name for name, value in shown.items() if callable(value) and not value.__doc__] == []
