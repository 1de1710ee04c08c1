"""Coordinate systems and grids. Libraries are imported only when one must be interpreted."""

from functools import lru_cache

import numpy as np

from pyg_hsi.data.scene import Georeference
from pyg_hsi.errors import InputError


@lru_cache(maxsize=16)
def wkt(crs: str) -> str:
    """A coordinate system, given in any of the usual ways, as WKT."""
    from rasterio import Env
    from rasterio.crs import CRS

    with Env():  # outside one, GDAL prints its errors
        return CRS.from_string(crs).to_wkt()


def matrix(georeference: Georeference) -> np.ndarray:
    """The 3 x 3 matrix from column, row and 1 to x, y and 1."""
    return np.array([*georeference.transform[:6], 0, 0, 1], float).reshape(3, 3)


def same_crs(first: str | None, second: str | None) -> bool:
    """Whether coordinates need no conversion. A missing CRS is taken to be the other one."""
    if first is None or second is None or first == second:
        return True
    from rasterio.crs import CRS

    return CRS.from_user_input(first) == CRS.from_user_input(second)


def convert(points: np.ndarray, source: str | None, target: str | None) -> np.ndarray:
    """``[2, points]`` x and y in another CRS, not finite where it does not reach."""
    if same_crs(source, target):
        return points
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    try:
        transformer = Transformer.from_crs(source, target, always_xy=True)
    except ProjError as error:
        raise InputError(
            f"Cannot convert coordinates between the labels' CRS and the scene's: {error}. "
            "Check that each file declares the CRS that it is really in."
        ) from error
    return np.reshape(transformer.transform(*points), points.shape)
