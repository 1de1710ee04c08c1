"""NetCDF as GDAL writes it: a variable for each band, and usually the bottom row first."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path

from pyg_hsi.data.spectral_axis import spectral_axis
from pyg_hsi.io.arrays.variables import Variable
from pyg_hsi.io.raster import Raster, Wanted, stack


def open_gdal_bands(path: Path, variables: Sequence[Variable], wanted: Wanted) -> Raster | None:
    """Band1, Band2 and so on as one cube, if GDAL wrote the file."""
    named = {variable.name: variable for variable in variables if len(variable.dimensions) == 2}
    bands = [named[name] for name in takewhile(named.__contains__, (f"Band{n}" for n in count(1)))]
    if not bands or "GDAL" not in str(bands[0].attributes.get("long_name")):
        return None
    from pyg_hsi.io.formats.gdal import open_gdal

    centres = [band.attributes.get("wavelength", "") for band in bands]
    axis = spectral_axis(centres, str(bands[0].attributes.get("wavelength_units", "")))
    return replace(stack([open_gdal(path, band.name) for band in bands]), spectral_axis=axis)
