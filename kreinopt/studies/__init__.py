"""Evaluation, comparison of solvers, and plots."""

from typing import TYPE_CHECKING

from kreinopt._lazy import lazy_exports

if TYPE_CHECKING:
    from kreinopt.studies._mesh_plot import plot_reeb_graph
    from kreinopt.studies._plots import plot_confusion, plot_fusion, plot_spectrum

__all__ = ["plot_confusion", "plot_fusion", "plot_reeb_graph", "plot_spectrum"]

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "plot_confusion": "_plots",
        "plot_fusion": "_plots",
        "plot_reeb_graph": "_mesh_plot",
        "plot_spectrum": "_plots",
    },
)
