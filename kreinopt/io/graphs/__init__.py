"""Collections of graphs or meshes."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.io.graphs._collections import attributes_of, kind_of_file, load_collection, read_graphs
    from kreinopt.io.graphs._tu import is_tu_part

__getattr__, __dir__ = lazy_exports(__name__)
