import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from kreinopt.cli import main

STUDY = """
formulations = "krein"
data = "checkers"
sizes = 20
solvers = ["native", {name = "mine", solver = "mine.py:Waits"}]
"""

BACKEND = """
import time
from pathlib import Path
from kreinopt.solvers import Backend, available_solvers

class Waits(Backend):
    name = "waits"

    def solve(self, problem, settings, start):
        if not Path("waiting").exists():
            Path("waiting").touch()
            time.sleep(600)
        return available_solvers()["clarabel"].solve(problem, settings, start)
"""


@pytest.fixture
def compare(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "study.toml").write_text(STUDY)
    (tmp_path / "mine.py").write_text(BACKEND)

    def run(*arguments):
        with pytest.raises(SystemExit) as end:
            main(["compare", *arguments])
        return end.value.code, *capsys.readouterr()

    return run


def test_ctrl_c_stops_everything_and_the_same_command_resumes(compare, tmp_path):
    # A shell's background job inherits SIGINT as ignored.
    code = (
        "import signal as s; s.signal(s.SIGINT, s.default_int_handler); from kreinopt.cli import main; main()"
    )
    command = [sys.executable, "-c", code, "compare", "study.toml"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0) as process:
        while not (tmp_path / "waiting").exists():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.05)
        family = psutil.Process(process.pid).children(recursive=True)
        os.killpg(process.pid, signal.SIGINT)
        message = process.communicate(timeout=30)[1]
    assert process.returncode == 130 and "Run the same command again to resume" in message
    assert "Traceback" not in message
    assert len(family) == 2 and not any(member.is_running() for member in family)

    status, output, progress = compare("study.toml", "--export", "runs.csv", "--json")
    assert status == 0 and "(1/2)" in progress
    document = json.loads(output)
    assert document["statuses"] == {"optimal": 2} and document["files"] == ["runs.csv"]
    assert {document["summary"][0][key] for key in ("solver", "next_solver")} == {"native", "mine"}
    assert "mine" in (tmp_path / document["report"]).read_text(encoding="utf-8")

    status, output, _ = compare("--report-only", "--figures", "svg")
    assert status == 0 and "2 of 2 runs done, 2 optimal" in output
    assert "Report: kreinopt-compare/report.html" in output
    assert len(list(tmp_path.glob("kreinopt-compare/*.svg"))) == 3


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["gone.toml"], "gone.toml: No such file"),
        (["mine.py"], "not valid TOML"),
        (["--export", "runs.xlsx"], "ends in .csv"),
        (["--export", "gone/runs.csv"], "no folder gone"),
        (["--figures", "png"], "pdf or svg"),
        (["--out", "mine.py"], "is a file"),
        (["study.toml", "--workers", "9999"], "would compete"),
        (["study.toml", "--report-only"], "runs nothing"),
        (["--report-only"], "No such file"),
    ],
)
def test_a_mistake_is_reported_before_anything_is_written(compare, tmp_path, arguments, words):
    status, output, message = compare(*arguments)
    assert (status, output) == (1, "") and words in message
    assert not (tmp_path / "kreinopt-compare").exists()
