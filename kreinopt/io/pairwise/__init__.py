"""Matrices and tables of pairs as other programs write them, each read by its own rules."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.io.pairwise._registry import read_matrix_file

__getattr__, __dir__ = lazy_exports(__name__)
