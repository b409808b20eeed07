from problems.studies.compare_kills import main


def test_a_killed_study_loses_and_doubles_nothing():
    figures = main(quick=True)
    assert 0 < figures["rows before the last resume"] < figures["rows"] == 16
    faults = ("lost or rewritten", "failed integrity checks", "processes left", "doubled", "missing")
    assert {name: figures[name] for name in faults} == dict.fromkeys(faults, 0)
