"""Data sets that need no download."""

from kreinopt.datasets._digits import load_digit_graphs
from kreinopt.datasets._planar import make_apple_banana, make_checkers

__all__ = ["load_digit_graphs", "make_apple_banana", "make_checkers"]
