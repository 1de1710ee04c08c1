"""EMIT granules, which hold a swath and a table that says where its pixels lie on the map."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pyg_hsi.data.cube import Cube, gather
from pyg_hsi.data.scene import Georeference
from pyg_hsi.data.windows import Window
from pyg_hsi.errors import InputError
from pyg_hsi.io.arrays.open import open_variables
from pyg_hsi.io.arrays.variables import Variable
from pyg_hsi.io.crs import wkt
from pyg_hsi.io.raster import Raster, Wanted, describe_shape

_TABLES = ("location/glt_y", "location/glt_x")


class LookupCube:
    """A swath on the map's grid. ``rows`` and ``columns`` count from 1, and 0 is off the swath."""

    def __init__(self, swath: Cube, rows: np.ndarray, columns: np.ndarray, fill: float) -> None:
        self.swath, self.rows, self.columns, self.fill = swath, rows, columns, fill
        self.shape, self.dtype = (*rows.shape, swath.shape[2]), swath.dtype
        # The swath lies aslant, so only a squarish window comes from a small part of it.
        self.chunks = (128, 128, self.shape[2])

    def __getitem__(self, window: tuple[slice, ...]) -> np.ndarray:
        rows, columns = self.rows[window[:2]], self.columns[window[:2]]
        values = np.empty((*rows.shape, self.shape[2]), self.dtype)
        for tile in Window.whole(rows.shape).tiles(*self.chunks[:2]):
            inside = (rows[tile] > 0) & (columns[tile] > 0)
            found = gather(self.swath, rows[tile][inside] - 1, columns[tile][inside] - 1)
            values[tile][inside], values[tile][~inside] = found, self.fill
        return values


def open_emit(path: Path, variables: Sequence[Variable], wanted: Wanted) -> Raster | None:
    named = {variable.name: variable for variable in variables}
    if not all(name in named for name in _TABLES):
        return None
    key = wanted.key or next((key for key in ("reflectance", "radiance") if key in named), None)
    if key is None and "mask" in named:
        cubes = (f"{v.name} ({describe_shape(v.shape)})" for v in variables if len(v.shape) == 3)
        raise InputError(
            f"{path} is an EMIT mask product, not spectra. Give the RFL or RAD granule, or choose "
            f"one of {', '.join(cubes)} with --key."
        )
    swath = open_variables(path, variables, replace(wanted, key=key, band_axis=2))
    rows, columns = (np.nan_to_num(named[name].values()).astype(np.int32) for name in _TABLES)
    height, width = swath.cube.shape[:2]
    if rows.shape != columns.shape or rows.max() > height or columns.max() > width:
        raise InputError(
            f"The lookup table of {path} points outside its {height} x {width} swath. "
            "If the granule was cropped, crop its table too."
        )
    attributes = named[_TABLES[0]].inherited
    c, a, b, f, d, e = map(float, attributes["geotransform"])
    crs = wkt(attributes.get("spatial_ref", "EPSG:4326"))
    fill = swath.nodata if swath.nodata is not None else 0
    return replace(
        swath,
        cube=LookupCube(swath.cube, rows, columns, fill),
        mask=(rows > 0) & (columns > 0),
        georeference=Georeference((a, b, c, d, e, f), crs),
    )
