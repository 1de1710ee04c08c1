"""NetCDF as GDAL writes it: a variable for each band, and usually the bottom row first."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path

import numpy as np

from pyg_hsi.data.cube import Cube
from pyg_hsi.io.cubes import bounded_chunks
from pyg_hsi.io.formats.variables import Attributes, Variable
from pyg_hsi.io.raster import Raster, Wanted
from pyg_hsi.io.wavelengths import to_nanometres


class StackedCube:
    """One-band cubes side by side."""

    def __init__(self, layers: Sequence[Cube]) -> None:
        self.layers = layers
        self.shape, self.dtype = (*layers[0].shape[:2], len(layers)), layers[0].dtype
        self.chunks = bounded_chunks(*self.shape)

    def __getitem__(self, window: tuple[slice, ...]) -> np.ndarray:
        return np.stack([layer[window][..., 0] for layer in self.layers]).transpose(1, 2, 0)


def open_gdal_bands(
    path: Path, variables: Sequence[Variable], attributes: Attributes, wanted: Wanted
) -> Raster | None:
    """Band1, Band2 and so on as one cube, if GDAL wrote the file."""
    named = {variable.name: variable for variable in variables if len(variable.dimensions) == 2}
    bands = [named[name] for name in takewhile(named.__contains__, (f"Band{n}" for n in count(1)))]
    if not bands or "GDAL" not in str(bands[0].attributes.get("long_name")):
        return None
    from pyg_hsi.io.formats.gdal import open_gdal

    layers = [open_gdal(path, band.name) for band in bands]
    centres = [band.attributes.get("wavelength", np.nan) for band in bands]
    return replace(
        layers[0],
        cube=StackedCube([layer.cube for layer in layers]),
        wavelengths=to_nanometres(centres, str(bands[0].attributes.get("wavelength_units", ""))),
        bad_bands=[number for number, layer in enumerate(layers) if len(layer.bad_bands)],
        scale=np.hstack([layer.scale for layer in layers]),
        offset=np.hstack([layer.offset for layer in layers]),
    )
