from problems.studies.compare_kills import main

STUDY = """
import sys, time
from tests.studies.runner.toy import Toy
study = Toy(*[lambda: time.sleep(0.03)] * 2 * int(sys.argv[2]))
study.run(sys.argv[1], progress=lambda done, total: print(done, flush=True))
"""


def test_a_killed_study_loses_and_doubles_nothing(monkeypatch, pytestconfig):
    monkeypatch.setattr("problems.studies.compare_kills.STUDY", STUDY)
    monkeypatch.chdir(pytestconfig.rootpath)
    figures = main(quick=True)
    assert 0 < figures["rows before the last resume"] < figures["rows"] == 16
    faults = ("lost or rewritten", "failed integrity checks", "processes left", "doubled", "missing")
    assert {name: figures[name] for name in faults} == dict.fromkeys(faults, 0)
