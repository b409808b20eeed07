import json
from pathlib import Path

import pytest

from tests.release import surface

RELEASES = sorted(Path(__file__).with_name("surfaces").glob("*.json"))

X = ["X", "positional_or_keyword"]
C = ["C", "positional_or_keyword", "1.0"]
TOL = ["tol", "keyword_only", "1e-05"]


@pytest.mark.parametrize("record", RELEASES, ids=lambda path: path.stem)
def test_a_released_surface_is_only_added_to(record):
    assert list(surface.breaks(json.loads(record.read_text()), surface.current())) == []


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        ({"f": [X, C, TOL, ["new", "keyword_only", "None"]], "g": []}, []),
        ({}, ["f is gone"]),
        ({"f": [X, C]}, ["f has lost or moved 'tol'"]),
        ({"f": [X, ["new", "positional_or_keyword", "0"], C, TOL]}, ["f has lost or moved 'C'"]),
        ({"f": [X, ["C", "keyword_only", "1.0"], TOL]}, ["f has lost or moved 'C'"]),
        ({"f": [X, C, ["tol", "keyword_only", "0.1"]]}, ["f has changed the default of 'tol'"]),
        ({"f": [X, C, TOL, ["new", "keyword_only"]]}, ["f now requires 'new'"]),
    ],
)
def test_each_kind_of_break_is_seen(now, expected):
    assert list(surface.breaks({"f": [X, C, TOL]}, now)) == expected
