"""What named dimensions and their coordinates say about a cube, in a file or in xarray."""

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pyg_hsi.data.spectral_axis import SpectralAxis, spectral_axis, unit_of_list
from pyg_hsi.errors import InputError

if TYPE_CHECKING:
    from xarray import DataArray

type Attributes = Mapping[str, Any]
"""Text, numbers or arrays by name, of whatever type the file chose."""

GOOD_FLAGS = ("good_wavelengths", "bbl")
_DIMENSIONS = {
    "band": r".*(band|wave|spectr|channel|lambda|energ|freq|shift).*|wl|wvl|wn|c",
    "x": r"(.*_)?x(_?dim|_pos.*)?|lon|longitude|easting|columns?|cols?|samples?|width|crosstrack",
    "y": r"(.*_)?y(_?dim|_pos.*)?|lat|latitude|northing|rows?|lines?|height|downtrack",
}


@dataclass(frozen=True)
class Georeference:
    """Where a grid of pixels lies on the map.

    Args:
        transform: The coefficients a to f, in rasterio's order, that place pixel corners by
            ``x = a column + b row + c`` and ``y = d column + e row + f``.
        crs: The coordinate system as WKT, if it is known.

    Example:
        >>> from pyg_hsi import Scene
        >>> place = Georeference((30, 0, 364000, 0, -30, 5809000))  # 30 m pixels, north up
        >>> Scene(np.ones((2, 3, 4)), georeference=place).georeference.transform[2]
        364000
    """

    transform: tuple[float, ...]
    crs: str | None = None


def direction(dimension: object) -> str | None:
    """``"band"``, ``"x"`` or ``"y"``, where a dimension's name shows which it is."""
    name = str(dimension).lower()
    return next((key for key, names in _DIMENSIONS.items() if re.fullmatch(names, name)), None)


def named_band_axes(dimensions: Sequence[object]) -> list[int]:
    """The axes that their names allow to be the bands."""
    directions = list(map(direction, dimensions))
    return [
        axis for axis, found in enumerate(directions) if found == "band"
    ] or [axis for axis, found in enumerate(directions) if found is None]  # fmt: skip


def grid_georeference(grid: "DataArray") -> Georeference | None:
    """The place of an array whose first dimensions are y and x, from its CF coordinates."""
    if list(map(direction, grid.dims[:2])) != ["y", "x"]:
        return None
    mapping = grid.coords.get(grid_mapping_name(grid.attrs | grid.encoding))
    attributes = {} if mapping is None else mapping.attrs
    crs = _crs(attributes, is_latitude=str(grid.dims[0]).lower().startswith("lat"))
    down, across = (_spacing(grid[name]) if name in grid.coords else None for name in grid.dims[:2])
    if down is None or across is None:
        # GDAL and rioxarray place a rotated grid by this attribute alone.
        stated = {key.lower(): value for key, value in attributes.items()}.get("geotransform")
        if stated is None or set(grid.dims[:2]) & set(grid.coords):
            return None
        c, a, b, f, d, e = map(float, str(stated).split())
        return Georeference((a, b, c, d, e, f), crs)
    (height, top), (width, left) = down, across
    # Coordinates that only count pixels place nothing.
    if crs is None and height == width == 1 and max(abs(top), abs(left)) < 1:
        return None
    return Georeference((width, 0.0, left, 0.0, height, top), crs)


def grid_mapping_name(attributes: Attributes) -> str:
    """The variable that holds an array's CRS."""
    return str(attributes.get("grid_mapping", "spatial_ref")).partition(":")[0].strip()


def _spacing(coordinate: "DataArray") -> tuple[float, float] | None:
    """The pixel size and the first edge, if the pixels' centres are evenly spaced on a map."""
    unit = str(coordinate.attrs.get("units")).lower()
    is_on_a_stage = re.fullmatch("[cmnuµμ]m|micro.*|milli.*", unit)
    if coordinate.size < 2 or coordinate.dtype.kind not in "iuf" or is_on_a_stage:
        return None
    centres = coordinate.values.astype(float) * (1000 if re.match("km|kilo", unit) else 1)
    even, step = np.linspace(centres[0], centres[-1], len(centres), retstep=True)
    if not step or not np.allclose(centres, even, 0, abs(step) / 4):
        return None
    return float(step), float(centres[0] - step / 2)


def _crs(attributes: Attributes, is_latitude: bool) -> str | None:
    from pyproj import CRS

    if not attributes.keys() & {"crs_wkt", "spatial_ref", "grid_mapping_name"}:
        return CRS.from_epsg(4326).to_wkt() if is_latitude else None
    crs = CRS.from_cf(dict(attributes))
    if attributes.keys() & {"crs_wkt", "spatial_ref", "horizontal_datum_name"}:
        return crs.to_wkt()
    # Parameters name nothing. As PROJ's, they can be looked up: a UTM zone on WGS 84, say.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        code = CRS.from_dict(crs.to_dict()).to_epsg()
    return (CRS.from_epsg(code) if code else crs).to_wkt()


class DataArrayCube:
    """An xarray ``DataArray`` as ``[height, width, bands]``. A lazy one is loaded by window."""

    def __init__(self, array: "DataArray", name: str) -> None:
        if hasattr(array, "data_vars"):
            names = ", ".join(map(str, array.data_vars))
            raise InputError(f"{name} is an xarray Dataset. Give one of its arrays: {names}.")
        for dimension in [d for d in array.dims if array.sizes[d] == 1][: max(array.ndim - 3, 0)]:
            array = array.squeeze(dimension)
        axes = named_band_axes(array.dims)
        if array.ndim != 3 or not (len(axes) == 1 or 2 in axes):
            raise InputError(
                f"{name} has the dimensions {dict(array.sizes)}. Expected two for the image, "
                "and one called 'band' or 'wavelength'."
            )
        image = [d for d in array.dims if d != array.dims[axes[-1]]]
        if list(map(direction, image)) == ["x", "y"]:
            image.reverse()
        self.array = array.transpose(*image, ...)
        self.shape, self.dtype = self.array.shape, self.array.dtype

    def __getitem__(self, window: tuple[slice, ...]) -> np.ndarray:
        return self.array.variable[tuple(window)].values

    def spectral_axis(self) -> SpectralAxis | None:
        """From the coordinate along the bands whose name or unit says that it holds centres."""
        found = [
            spectral_axis(coordinate.values, str(coordinate.attrs.get("units", implied or "")))
            for name, coordinate in self.array.coords.items()
            if coordinate.dims == self.array.dims[2:]
            and ((implied := unit_of_list(str(name))) is not None or name in self.array.dims)
        ]
        return next(filter(None, found), None)

    def bad_bands(self) -> list[int]:
        """Those that a coordinate of flags marks with 0."""
        flags = [self.array[name] for name in GOOD_FLAGS if name in self.array.coords]
        return [int(band) for good in flags for band in np.flatnonzero(good == 0)]
