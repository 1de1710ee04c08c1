"""PACE OCI's level 2 swaths, which have no map grid."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pyg_hsi.io.arrays.open import open_variables
from pyg_hsi.io.arrays.variables import Variable
from pyg_hsi.io.raster import Raster, Wanted

# The reflectance of water and of land, beside their uncertainties and other spectra.
_CUBES = ("geophysical_data/Rrs", "geophysical_data/rhos")


def open_pace(path: Path, variables: Sequence[Variable], wanted: Wanted) -> Raster | None:
    names = {variable.name for variable in variables}
    key = next((name for name in _CUBES if name in names), None)
    if key is None or wanted.role != "cube":
        return None
    return open_variables(path, variables, replace(wanted, key=wanted.key or key, band_axis=2))
