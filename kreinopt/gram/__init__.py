"""A validated similarity matrix, its cached spectrum, and the terms that statements build from it."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.gram._eigen import decomposition_bytes
    from kreinopt.gram._function import Function, scaled
    from kreinopt.gram._gram import LANDMARK_ADVICE, Gram, Spectrum, looks_like_distances
    from kreinopt.gram._landmarks import LandmarkGram
    from kreinopt.gram._operators import LowRank, Semidefinite
    from kreinopt.gram._pool import Pool
    from kreinopt.gram._stack import GramStack, gram_of_checked
    from kreinopt.gram._terms import MatrixAtom, Norm, Product, Quadratic, Source, product, quadratic

__all__ = ["Function", "Gram", "Spectrum"]

__getattr__, __dir__ = lazy_exports(__name__)
