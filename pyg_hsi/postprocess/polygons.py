"""A map's regions as polygons."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pyg_hsi.data.scene import Georeference
from pyg_hsi.postprocess.regions import label_regions, region_areas, region_values

_BATCH = 100_000  # GDAL holds all the polygons of a call, and a noisy map has millions


class Polygons(NamedTuple):
    """Some of a map's regions, with an entry for each in every array.

    Args:
        geometries: Valid shapely polygons in the map's coordinates, or else in columns and rows.
        codes: The class.
        pixels: The size in pixels.
        square_metres: The area on the ground; NaN without a CRS.
        objects: The id of the object that it is part of, or 0.

    Example:
        >>> next(to_polygons([[5, 5]])).geometries[0].bounds
        (0.0, 0.0, 2.0, 1.0)
    """

    geometries: np.ndarray
    codes: np.ndarray
    pixels: np.ndarray
    square_metres: np.ndarray
    objects: np.ndarray


def to_polygons(
    class_map: ArrayLike,
    georeference: Georeference | None = None,
    nodata: int = 0,
    objects: np.ndarray | None = None,
) -> Iterator[Polygons]:
    """Trace each set of pixels of one class that share edges, in reading order.

    Args:
        class_map: ``[height, width]`` class codes.
        georeference: The map's place, as a scene has it.
        nodata: The code that gets no polygon.
        objects: ``[height, width]`` ids, 0 for none. Objects of one class then stay apart.

    Returns:
        The polygons in batches, of which there is at least one.

    Example:
        >>> [polygons] = to_polygons([[1, 1, 2], [0, 1, 2]])
        >>> polygons.codes.tolist(), [one.area for one in polygons.geometries]
        ([1, 2], [3.0, 2.0])
    """
    codes = np.asarray(class_map)
    if objects is None:
        regions = label_regions(codes, nodata).astype(np.int32)
        objects = np.broadcast_to(0, codes.shape)
    else:
        pairs = np.where(codes == nodata, -1, objects.astype(np.int64) << 31 | codes)
        regions = label_regions(pairs, -1).astype(np.int32)
        del pairs
    pixels, areas = np.bincount(regions.ravel()), region_areas(regions, georeference)
    facts = region_values(regions, codes), pixels, areas, region_values(regions, objects)
    for first in range(1, max(len(pixels), 2), _BATCH):
        batch = slice(first, min(first + _BATCH, len(pixels)))
        yield Polygons(_trace(regions, batch, georeference), *(one[batch] for one in facts))


def _trace(regions: np.ndarray, batch: slice, georeference: Georeference | None) -> np.ndarray:
    """The polygon of each region whose number is in ``batch``."""
    import shapely
    from rasterio.features import shapes

    geometries = np.empty(batch.stop - batch.start, object)
    wanted = (regions >= batch.start) & (regions < batch.stop)
    if not len(rows := np.flatnonzero(wanted.any(1))):
        return geometries
    strip = slice(rows[0], rows[-1] + 1)
    for shape, region in shapes(regions[strip], wanted[strip]):
        geometries[int(region) - batch.start] = shapely.geometry.shape(shape)
    # All corners go through one transform, so that neighbours share theirs exactly.
    a, b, c, d, e, f = georeference.transform[:6] if georeference else (1, 0, 0, 0, 1, 0)

    def place(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return a * x + b * (y + rows[0]) + c, d * x + e * (y + rows[0]) + f

    return shapely.transform(geometries, place, interleaved=False)
