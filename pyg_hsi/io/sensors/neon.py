"""NEON's flight lines and tiles, which are placed by a line of an ENVI header."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pyg_hsi.io.arrays.open import open_variables
from pyg_hsi.io.arrays.variables import Variable
from pyg_hsi.io.crs import wkt
from pyg_hsi.io.formats.envi_georeference import read_georeference
from pyg_hsi.io.formats.envi_header import Header
from pyg_hsi.io.raster import Raster, Wanted


def open_neon(path: Path, variables: Sequence[Variable], wanted: Wanted) -> Raster | None:
    named = {variable.leaf: variable for variable in variables}
    if "Map_Info" not in named:
        return None
    cube = named.get("Reflectance_Data") if wanted.role == "cube" else None
    if cube:
        wanted = replace(wanted, key=wanted.key or cube.name, band_axis=2)
    raster = open_variables(path, variables, wanted)
    place = read_georeference(Header(path, {"map info": named["Map_Info"].text()}))
    if place and "EPSG Code" in named:
        place = replace(place, crs=wkt(f"EPSG:{int(float(named['EPSG Code'].text()))}"))
    is_water = np.zeros(raster.cube.shape[2], bool)
    if cube and raster.spectral_axis:
        centres = raster.spectral_axis.centres
        for key, window in {**cube.inherited, **cube.attributes}.items():
            if key.startswith("band_window_"):
                is_water |= (centres >= min(window)) & (centres <= max(window))
    return replace(raster, georeference=place, bad_bands=np.flatnonzero(is_water).tolist())
