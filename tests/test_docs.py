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
def test_code_runs(page, tmp_path, monkeypatch):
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


def public_modules():
    names = [module.name for module in pkgutil.iter_modules(kreinopt.__path__) if not module.name.startswith("_")]
    modules = [importlib.import_module(f"kreinopt.{name}") for name in names if name != "cli"]
    return [kreinopt, *(module for module in modules if getattr(module, "__all__", None))]


@pytest.mark.parametrize("module", public_modules(), ids=lambda module: module.__name__)
def test_every_public_name_is_documented_on_an_api_page(module):
    page = ROOT / "docs" / "api" / f"{module.__name__.rpartition('.')[2]}.md"
    assert f"::: {module.__name__}" in page.read_text(encoding="utf-8").splitlines()
    public = {name: getattr(module, name) for name in module.__all__}
    assert [name for name, value in public.items() if callable(value) and not value.__doc__] == []
