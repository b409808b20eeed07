"""The code in the manual runs, and its links lead somewhere."""

import importlib
import re
import sys
import types
from pathlib import Path

import matplotlib
import pytest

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


@pytest.mark.parametrize(
    "module",
    [
        "",
        "baselines",
        "datasets",
        "errors",
        "formulations",
        "gram",
        "io",
        "kernels",
        "shapes",
        "solvers",
        "studies",
    ],
)
def test_every_public_name_exists_and_is_on_the_api_page(module):
    package = importlib.import_module(f"kreinopt.{module}".rstrip("."))
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in package.__all__ if f"`{name}`" not in page or not hasattr(package, name)] == []
