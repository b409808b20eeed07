import json
from pathlib import Path

import pytest

from tests.release import surface, usage

RELEASES = sorted(Path(__file__).with_name("surfaces").glob("*.json"))

# These defaults now follow the input, such as rmse for a regression. The released values are still accepted.
BY_INPUT = {
    *(
        f"$ kreinopt {name} has changed the default of '--kernel'"
        for name in ("evaluate", "fit", "inspect", "kernel")
    ),
    *(f"$ kreinopt {name} has changed the default of '--scoring'" for name in ("evaluate", "fit")),
}

X = ["X", "positional_or_keyword"]
C = ["C", "positional_or_keyword", "1.0"]
TOL = ["tol", "keyword_only", "1e-05"]


@pytest.mark.parametrize("record", RELEASES, ids=lambda path: path.stem)
def test_a_released_surface_is_only_added_to(record):
    assert set(surface.breaks(json.loads(record.read_text()), surface.current())) <= BY_INPUT


def test_released_keys_values_and_attributes_are_only_added_to():
    records = [path.with_suffix(".txt").read_text(encoding="utf-8") for path in RELEASES]
    released = {fact for record in records for fact in record.splitlines()}
    assert released and sorted(released - usage.current()) == []


def test_json_keys_are_held_with_their_place_and_type():
    facts = set(usage.json_keys("", {"rows": [{"a": 1, "b": None}, {"a": 0.5}], "ok": True}))
    assert facts == {".rows", ".rows[].a", ".rows[].a as number", ".rows[].b", ".ok", ".ok as bool"}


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


def test_further_keywords_may_be_renamed_but_not_lost():
    released = {"f": [["data", "var_keyword"]]}
    assert list(surface.breaks(released, {"f": [["params", "var_keyword"]]})) == []
    assert list(surface.breaks(released, {"f": []})) == ["f has lost or moved 'data'"]
