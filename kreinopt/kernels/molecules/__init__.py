"""Similarities between molecules."""

from typing import TYPE_CHECKING

from kreinopt.support import lazy_exports

if TYPE_CHECKING:
    from kreinopt.kernels.molecules._descriptions import described
    from kreinopt.kernels.molecules._kernel import MoleculeKernel
    from kreinopt.kernels.molecules._smiles import Molecules, chem, fingerprints_from_smiles, parse

__getattr__, __dir__ = lazy_exports(__name__)
