"""How much of a map each class covers."""

from functools import cache
from typing import Any

import numpy as np

from pyg_hsi.data.classes import ClassTable
from pyg_hsi.data.scene import Georeference
from pyg_hsi.data.windows import Window

_POLAR_RADIUS_M = 6_356_752.314
_ECCENTRICITY_SQUARED = 0.00669438


class Areas:
    """Pixels and square metres per class, collected window by window.

    The square metres are NaN once a map without a CRS is among them.
    """

    def __init__(self, classes: ClassTable) -> None:
        self.classes = classes
        self.pixels = np.zeros(len(classes), int)
        self.square_metres = np.zeros(len(classes))

    def add(self, window: Window, codes: np.ndarray, georeference: Georeference | None) -> None:
        mapped = codes != self.classes.nodata
        index = np.searchsorted(self.classes.codes, codes[mapped])
        counts = np.bincount(index, minlength=len(self.classes))
        size = _pixel_area(window, georeference)
        self.pixels += counts
        if isinstance(size, np.ndarray):
            self.square_metres += np.bincount(index, size[mapped], len(self.classes))
        else:
            self.square_metres += counts * size

    def include(self, other: "Areas") -> None:
        self.pixels += other.pixels
        self.square_metres += other.square_metres

    def per_class(self) -> list[dict[str, Any]]:
        keys = "code", "name", "pixels", "area_m2"
        rows = zip(self.classes.codes, self.classes.names, self.pixels, self.square_metres)
        return [dict(zip(keys, row)) for row in rows]


def _pixel_area(window: Window, georeference: Georeference | None) -> float | np.ndarray:
    """In square metres: in the plane of a projection, or on WGS 84 for a grid in degrees."""
    if georeference is None or georeference.crs is None:
        return np.nan
    a, b, _, d, e, f = georeference.transform[:6]
    is_angle, unit = _units(georeference.crs)
    size = abs(a * e - b * d) * unit**2
    if not is_angle:
        return size
    rows, columns = np.ogrid[window]
    latitude = (d * (columns + 0.5) + e * (rows + 0.5) + f) * unit
    flattening = 1 - _ECCENTRICITY_SQUARED * np.sin(latitude) ** 2
    return size * np.cos(latitude) * (_POLAR_RADIUS_M / flattening) ** 2


@cache
def _units(wkt: str) -> tuple[bool, float]:
    """Whether coordinates are angles, and their unit in radians or metres."""
    from rasterio.crs import CRS

    crs = CRS.from_user_input(wkt)
    has_unit = crs.is_geographic or crs.is_projected
    return crs.is_geographic, crs.units_factor[1] if has_unit else np.nan
