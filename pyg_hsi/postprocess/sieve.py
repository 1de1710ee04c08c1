"""Merge the regions of a map that are under a minimum area into their neighbours."""

import math
import re
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pyg_hsi.data.areas import pixel_areas
from pyg_hsi.data.classes import ClassTable
from pyg_hsi.data.scene import Georeference, Scene
from pyg_hsi.data.windows import Window
from pyg_hsi.errors import InputError
from pyg_hsi.postprocess.regions import label_regions, region_areas, region_values, strips

_SQUARE_METRES = {"cm2": 1e-4, "m2": 1.0, "ha": 1e4, "km2": 1e6, "acre": 4046.8564224}


class MinArea(NamedTuple):
    """A minimum mapping unit, in square metres ``on_ground`` and otherwise in pixels."""

    size: float
    on_ground: bool

    @classmethod
    def parse(cls, area: int | str) -> MinArea:
        text = re.sub(r"[\s^]|s$", "", str(area).strip().lower()).replace("²", "2")
        if found := re.fullmatch(r"(\d{1,15})(\.0*)?(px|pixel)?", text):
            return cls(int(found[1]), False)
        # 0,5ha has a decimal comma, but 1,000m2 may not.
        text = re.sub(r",(?!\d{3}\D)", ".", text)
        if found := re.fullmatch(rf"(\d{{0,15}}\.?\d{{1,15}})({'|'.join(_SQUARE_METRES)})", text):
            return cls(float(found[1]) * _SQUARE_METRES[found[2]], True)
        raise InputError(
            f"Cannot understand the minimum area {area!r}. Give a whole number of pixels, or an "
            f"area such as 0.5ha, in {', '.join(_SQUARE_METRES)}."
        )

    def check(self, scene: Scene | None) -> None:
        """Refuse an area on the ground for a scene whose pixels have none."""
        if not self.on_ground:
            return
        middle = [
            slice(side // 2, side // 2 + 1) for side in (scene.shape[:2] if scene else (0, 0))
        ]
        if np.isnan(pixel_areas(scene.georeference if scene else None, Window(*middle))).all():
            raise InputError(
                f"{scene.name if scene else 'The map'} has no coordinate system, so its pixels "
                "have no known area. Give the minimum area as a number of pixels."
            )


def remove_small_regions(
    class_map: ArrayLike,
    min_area: int | str,
    scene: Scene | None = None,
    classes: ClassTable | None = None,
) -> np.ndarray:
    """Give each region that is under a minimum area the class of its largest neighbour.

    A region is a set of pixels of one class that share edges. Nodata never changes, so an island
    in it may stay under the minimum; it then has a single class.

    Args:
        class_map: ``[height, width]`` class codes.
        min_area: A number of pixels, or an area on the ground such as ``"0.5ha"`` or ``"200m2"``.
        scene: Gives the pixels their area on the ground.
        classes: The map's class table, if its nodata is not 0.

    Returns:
        A new map.

    Example:
        >>> remove_small_regions([[1, 1, 2, 1, 0, 3]], 2).tolist()
        [[1, 1, 1, 1, 0, 3]]
    """
    from rasterio.features import sieve

    least, codes = MinArea.parse(min_area), np.array(class_map)
    least.check(scene)
    if codes.ndim != 2 or codes.dtype.kind not in "iu":
        raise InputError(f"Expected [height, width] class codes; got {codes.dtype} {codes.shape}.")
    nodata = classes.nodata if classes else 0
    place = scene.georeference if scene and least.on_ground else None
    pixels = least.size / _largest_pixel(place, codes.shape) if place else least.size
    if 1 < pixels < codes.size - 1:
        # GDAL takes 32 bits at most, as class codes have.
        values = codes if codes.dtype in (np.uint8, np.uint16) else codes.astype(np.int32)
        codes[:] = sieve(values, math.ceil(pixels), mask=codes != nodata)
    return _merge_remaining(codes, nodata, least.size, place)


def _largest_pixel(place: Georeference, shape: tuple[int, ...]) -> float:
    return max(np.nan_to_num(pixel_areas(place, window)).max() for window in strips(shape))


def _merge_remaining(
    codes: np.ndarray, nodata: int, least: float, place: Georeference | None
) -> np.ndarray:
    """Finish what GDAL's sieve leaves.

    It passes over small regions that have only small neighbours, and it counts pixels, whose
    areas on the ground differ across a map.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    regions = label_regions(codes, nodata)
    sizes = region_areas(regions, place) if place else np.bincount(regions.ravel())
    small, other = _borders(regions, sizes < least)
    if not len(small):
        return codes
    code, group = region_values(regions, codes), np.arange(len(sizes))
    while True:
        size = np.bincount(group, sizes)
        a, b = group[small], group[other]
        rank = np.argsort(order := np.argsort(size, kind="stable"))  # no ties, so no swaps
        best, moves = rank.copy(), size[a] < least
        np.maximum.at(best, a[moves], rank[b[moves]])
        if (best == rank).all():
            return code[regions]
        target = order[best]
        while (target != (further := target[target])).any():
            target = further
        code = region_values(group, code)[target[group]]
        # Regions that now have one class and touch are one region.
        same = code[small] == code[other]
        links = coo_array((same[same], (small[same], other[same])), (len(sizes), len(sizes)))
        group = connected_components(links, directed=False)[1]


def _borders(regions: np.ndarray, is_small: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a small region and a region that it touches, with repeats."""
    is_small[0] = False
    pairs, in_small = [], is_small[regions]
    for one, two in (np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1]):
        for here, there in (one, two), (two, one):
            a, b = regions[here][in_small[here]], regions[there][in_small[here]]
            pairs.append(np.array([a, b], np.int32)[:, (a != b) & (b > 0)])
    small, other = np.concatenate(pairs, axis=1)
    return small, other
