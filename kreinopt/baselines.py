"""The methods that ASKF is compared with, as classifiers on the same (n, n, M) stacks."""

from kreinopt.estimators import AverageMKL, EasyMKL, NearestNeighbour, SimpleMKL

__all__ = ["AverageMKL", "EasyMKL", "NearestNeighbour", "SimpleMKL"]
