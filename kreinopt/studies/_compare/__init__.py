"""Comparison of solvers: a grid of isolated, timed runs, their store and their report."""
