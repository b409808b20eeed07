"""Comparisons of solvers and of methods, and plots."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.model_selection import graded_score, graded_scorer
    from kreinopt.studies._demo import run_demo
    from kreinopt.studies.benchmark import Benchmark, BenchmarkResults
    from kreinopt.studies.comparison import SolverStudy, StudyResults, export_problem, judge_solution
    from kreinopt.studies.data import StudyData
    from kreinopt.studies.plots import plot_confusion, plot_fusion, plot_reeb_graph, plot_spectrum
    from kreinopt.studies.reports import FIGURE_FORMATS, require_table_format

__all__ = [
    "Benchmark",
    "BenchmarkResults",
    "SolverStudy",
    "StudyData",
    "StudyResults",
    "graded_score",
    "graded_scorer",
    "judge_solution",
    "plot_confusion",
    "plot_fusion",
    "plot_reeb_graph",
    "plot_spectrum",
]

__getattr__, __dir__ = lazy_exports(__name__)
