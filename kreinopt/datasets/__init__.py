"""Data sets that need no download."""

from kreinopt.datasets._planar import make_apple_banana, make_checkers

__all__ = ["make_apple_banana", "make_checkers"]
