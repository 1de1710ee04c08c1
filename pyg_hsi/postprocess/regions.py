"""The connected regions of a map, and their sizes."""

import numpy as np

from pyg_hsi.data.areas import pixel_areas
from pyg_hsi.data.scene import Georeference
from pyg_hsi.data.windows import Window

_STRIP_PIXELS = 2**20


def strips(shape: tuple[int, ...]) -> list[Window]:
    """Cover a map with windows that bound the memory of work on each pixel."""
    return Window.whole(shape).pieces(_STRIP_PIXELS)


def label_regions(values: np.ndarray, nodata: int) -> np.ndarray:
    """Number the regions of equal pixels that share an edge, from 1 in reading order."""
    from skimage.measure import label

    return label(values, background=nodata, connectivity=1)


def region_areas(regions: np.ndarray, georeference: Georeference | None) -> np.ndarray:
    """Square metres of ground by region number; NaN without a CRS."""
    areas = np.zeros(regions.max() + 1)
    for window in strips(regions.shape):
        np.add.at(areas, regions[window].ravel(), pixel_areas(georeference, window).ravel())
    return areas


def region_values(regions: np.ndarray, values: np.ndarray) -> np.ndarray:
    """By region number, the value that all of the region's pixels have."""
    found = np.zeros(regions.max() + 1, values.dtype)
    found[regions] = values
    return found
