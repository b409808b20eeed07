"""Pictures of data and of fitted models."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.studies.plots._mesh_plot import plot_reeb_graph
    from kreinopt.studies.plots._plots import plot_confusion, plot_fusion, plot_spectrum
    from kreinopt.studies.plots._samples import plot_axes, plot_predicted

__getattr__, __dir__ = lazy_exports(__name__)
