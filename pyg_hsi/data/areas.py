"""The area on the ground of a grid's pixels."""

import math

import numpy as np

from pyg_hsi.data.scene import Georeference
from pyg_hsi.data.windows import Window

_BLOCK_METRES = 200  # a projection's scale hardly changes over this distance


def pixel_areas(georeference: Georeference | None, window: Window) -> np.ndarray:
    """Each pixel's area on the ellipsoid of the grid's CRS, whatever the projection distorts.

    Args:
        georeference: The grid's place on the map.
        window: The pixels to measure.

    Returns:
        ``[rows, columns]`` square metres; NaN off the globe, or if no CRS ties the grid to one.

    Example:
        >>> at_60_north = Georeference((10, 0, 0, 0, -10, 8_399_738), "EPSG:3857")
        >>> pixel_areas(at_60_north, Window.whole((1, 2))).round(1).tolist()
        [[25.1, 25.1]]
    """
    if georeference is None or georeference.crs is None:
        return np.full(window.shape, np.nan)
    from pyproj import CRS, Transformer

    crs = CRS(georeference.crs)
    if not (crs.is_projected or crs.is_geographic) or not (crs.geodetic_crs and crs.ellipsoid):
        return np.full(window.shape, np.nan)
    major, minor = crs.ellipsoid.semi_major_metre, crs.ellipsoid.semi_minor_metre
    a, b, c, d, e, f = georeference.transform[:6]
    metres = crs.axis_info[0].unit_conversion_factor * (major if crs.is_geographic else 1)
    step = math.ceil(_BLOCK_METRES / (metres * math.hypot(a, b, d, e) or math.inf)) or 1

    # Small pixels are measured in blocks of step x step, from the blocks' corners in space,
    # where there is no pole and no date line.
    blocks = [np.arange(side.start, side.stop) // step for side in window]
    rows, columns = np.ix_(*(step * np.arange(one[0], one[-1] + 2.0) for one in blocks))
    to_angles = Transformer.from_crs(crs, crs.geodetic_crs, always_xy=True)
    angles = to_angles.transform(a * columns + b * rows + c, d * columns + e * rows + f)
    radians = np.multiply(angles, crs.geodetic_crs.axis_info[0].unit_conversion_factor)
    longitude, latitude = np.where(np.isfinite(radians), np.degrees(radians), np.nan)
    to_space = Transformer.from_pipeline(f"+proj=cart +a={major} +b={minor}")
    corners = np.stack(to_space.transform(longitude, latitude.clip(-90, 90), 0 * latitude), -1)
    diagonals = corners[1:, 1:] - corners[:-1, :-1], corners[1:, :-1] - corners[:-1, 1:]
    areas = np.linalg.norm(np.cross(*diagonals), axis=-1) / 2 / step**2
    return areas[np.ix_(*(one - one[0] for one in blocks))]
