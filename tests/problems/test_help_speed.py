import typer

from kreinopt.cli._app import app
from problems.studies import help_speed


def test_quick_size_times_the_helps():
    assert list(help_speed.main(quick=True)) == ["python alone", "kreinopt --help", "kreinopt demo --help"]


def test_no_command_is_left_out():
    assert set(help_speed.COMMANDS) == {"", *typer.main.get_command(app).commands}
