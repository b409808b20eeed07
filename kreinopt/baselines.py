"""The methods that ASKF is compared with, as classifiers on the same (n, n, M) stacks."""

from kreinopt.estimators._mkl import AverageMKL, EasyMKL, SimpleMKL
from kreinopt.estimators._nearest import NearestNeighbour

__all__ = ["AverageMKL", "EasyMKL", "NearestNeighbour", "SimpleMKL"]
