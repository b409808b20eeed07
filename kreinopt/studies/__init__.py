"""Evaluation, comparison of solvers, and plots."""

from typing import TYPE_CHECKING

from kreinopt._lazy import lazy_exports

if TYPE_CHECKING:
    from kreinopt.studies._compare._data import StudyData
    from kreinopt.studies._compare._results import StudyResults
    from kreinopt.studies._compare._study import SolverStudy
    from kreinopt.studies._graded import graded_score, graded_scorer
    from kreinopt.studies._mesh_plot import plot_reeb_graph
    from kreinopt.studies._plots import plot_confusion, plot_fusion, plot_spectrum

__all__ = [
    "SolverStudy",
    "StudyData",
    "StudyResults",
    "graded_score",
    "graded_scorer",
    "plot_confusion",
    "plot_fusion",
    "plot_reeb_graph",
    "plot_spectrum",
]

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "SolverStudy": "_compare._study",
        "StudyData": "_compare._data",
        "StudyResults": "_compare._results",
        "graded_score": "_graded",
        "graded_scorer": "_graded",
        "plot_confusion": "_plots",
        "plot_fusion": "_plots",
        "plot_reeb_graph": "_mesh_plot",
        "plot_spectrum": "_plots",
    },
)
