"""The products that are known by the layout of their HDF5 or NetCDF file."""

from collections.abc import Sequence
from pathlib import Path

from pyg_hsi.io.arrays.open import open_variables
from pyg_hsi.io.arrays.variables import Variable
from pyg_hsi.io.formats.netcdf_bands import open_gdal_bands
from pyg_hsi.io.raster import Raster, Wanted
from pyg_hsi.io.sensors.emit import open_emit
from pyg_hsi.io.sensors.neon import open_neon
from pyg_hsi.io.sensors.pace import open_pace
from pyg_hsi.io.sensors.prisma import open_prisma
from pyg_hsi.io.sensors.tanager import open_tanager

READERS = (open_emit, open_neon, open_pace, open_prisma, open_tanager, open_gdal_bands)
"""Each takes the arguments of :func:`open_product`, and gives None for a file of another kind."""


def open_product(path: Path, variables: Sequence[Variable], wanted: Wanted) -> Raster:
    """Open a file, given its arrays, as a known product or else as plain arrays."""
    rasters = (read(path, variables, wanted) for read in READERS)
    return next(filter(None, rasters), None) or open_variables(path, variables, wanted)
