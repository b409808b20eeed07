"""The command line. A command imports its libraries when it runs, so that `--help` is quick."""

from kreinopt.cli._app import main

__all__ = ["main"]
