"""Draw a stratified random sample of a map's pixels, to be checked."""

import numpy as np

from pyg_hsi.data.areas import pixel_areas
from pyg_hsi.data.labels import LabelsLike, as_labels
from pyg_hsi.data.scene import Georeference
from pyg_hsi.errors import InputError
from pyg_hsi.evaluation.areas import Areas
from pyg_hsi.evaluation.tally import map_windows

_ENOUGH_FOR_A_RARE_CLASS = 50


def stratified_sample(
    class_map: LabelsLike,
    count: int,
    georeference: Georeference | None = None,
    *,
    minimum: int | None = None,
    seed: int = 0,
) -> np.ndarray:
    """Choose pixels at random within each class of a map, for :func:`estimate_areas`.

    Args:
        class_map: ``Labels`` from :func:`~pyg_hsi.io.read_map`, or codes with 0 for no data.
        count: How many pixels in all. Classes share them by area, but for the ``minimum``.
        georeference: The map's. Where pixels differ in area, larger ones are drawn more often.
        minimum: The fewest for a class that has so many pixels. By default half of an equal
            share, but at least 2 and at most 50.
        seed: The same seed gives the same sample.

    Returns:
        ``[count, 2]`` rows and columns of distinct pixels, in random order.

    Example:
        >>> class_map = np.repeat([[1] * 97 + [2] * 3], 100, axis=0)
        >>> rows, columns = stratified_sample(class_map, 200).T
        >>> np.bincount(class_map[rows, columns]).tolist()
        [0, 150, 50]
    """
    if seed < 0:
        raise InputError(f"The seed cannot be negative; got {seed}.")
    class_map, rng = as_labels(class_map), np.random.default_rng(seed)
    areas = Areas.of(np.asarray(class_map), class_map.classes, georeference)
    wanted = allocate(areas, count, minimum)
    # Each pixel waits a random time, shorter if it is larger. The first of each class are taken.
    points, waits = np.empty((0, 2), int), np.empty(0)
    longest = np.append(np.full(len(wanted), np.inf), 0)  # the last is for pixels without data
    for window in map_windows(class_map.shape):
        sizes = pixel_areas(georeference, window) if areas.unit else 1
        drawn = rng.standard_exponential(window.shape) / sizes
        early = drawn < longest[class_map.index[window]]
        points = np.r_[points, np.argwhere(early) + np.array([window.top, window.left])]
        waits = np.r_[waits, drawn[early]]
        strata = class_map.index[tuple(points.T)]
        order = np.lexsort((waits, strata))
        points, waits, strata = points[order], waits[order], strata[order]
        ranks = np.arange(len(strata)) - np.searchsorted(strata, strata)
        last, kept = ranks == wanted[strata] - 1, ranks < wanted[strata]
        longest[strata[last]] = waits[last]
        points, waits = points[kept], waits[kept]
    return rng.permutation(points)


def allocate(areas: Areas, count: int, minimum: int | None) -> np.ndarray:
    """How many of ``count`` points each class gets."""
    if not 0 < count <= areas.pixels.sum():
        raise InputError(f"Cannot draw {count:,} of the map's {areas.pixels.sum():,} pixels.")
    if minimum is None:
        equal_share = count // int(np.count_nonzero(areas.pixels))
        minimum = min(max(equal_share // 2, 2), _ENOUGH_FOR_A_RARE_CLASS)
    if minimum < 2:
        raise InputError(f"An interval needs 2 points or more in each class; got {minimum}.")
    wanted = np.minimum(minimum, areas.pixels)
    if wanted.sum() > count:
        raise InputError(
            f"{minimum} points in each class make {wanted.sum():,}, but {count:,} were asked for. "
            "Draw more points."
        )
    sizes = areas.sizes
    for _ in range(count - wanted.sum()):  # the next goes to the class with most area per point
        wanted[np.argmax(sizes / (wanted + 0.5) * (wanted < areas.pixels))] += 1
    return wanted
