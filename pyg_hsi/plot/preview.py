"""Scenes and maps thinned to the size of a picture, whatever their own size."""

import math

import numpy as np

from pyg_hsi.data.scene import Scene, SceneLike, as_scene
from pyg_hsi.data.windows import Window

_SIDE = 800
_DARKEST = 40  # above black, so that water and shadow do not pass for missing data
_INFRARED_RED_GREEN_NM = 850, 650, 550
_RED_GREEN_BLUE_NM = 650, 550, 460


def preview_step(shape: tuple[int, ...]) -> int:
    """A picture shows every so many rows and columns."""
    return math.ceil(max(shape[:2]) / _SIDE)


def thin(raster: np.ndarray) -> np.ndarray:
    """A copy of the rows and columns that a picture shows."""
    step = preview_step(raster.shape)
    return raster[::step, ::step].copy()


class Preview:
    """What :func:`thin` gives of a raster that comes window by window and is never whole."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype) -> None:
        self._step = preview_step(shape)
        height, width = (math.ceil(side / self._step) for side in shape[:2])
        self.values = np.empty((height, width, *shape[2:]), dtype)

    def write(self, window: Window, values: np.ndarray) -> None:
        shown = tuple(slice(-side.start % self._step, None, self._step) for side in window)
        rows, columns = (math.ceil(side.start / self._step) for side in window)
        height, width = values[shown].shape[:2]
        self.values[rows : rows + height, columns : columns + width] = values[shown]


def false_colour(scene: SceneLike) -> np.ndarray:
    """Three bands as a uint8 RGB image, at most 800 pixels a side and black only where invalid.

    Args:
        scene: A ``Scene`` or a ``[height, width, bands]`` array. With wavelengths, the bands are
            near infrared, red and green. Each is stretched from its 2nd to its 98th percentile.

    Example:
        >>> false_colour(np.random.default_rng(0).random((20, 30, 50))).shape
        (20, 30, 3)
    """
    scene = as_scene(scene)
    valid = thin(scene.valid)
    image = np.zeros((*valid.shape, 3), np.uint8)
    if valid.any():
        bands, preview = _display_bands(scene), Preview((*scene.shape[:2], 3), scene.cube.dtype)
        for window in scene.windows():
            preview.write(window, scene.cube[window.rows, window.columns][..., bands])
        image[valid] = _stretch(preview.values[valid].astype(float))
    return image


def _stretch(values: np.ndarray) -> np.ndarray:
    low, high = np.percentile(values, [2, 98], axis=0)
    shares = (values - low) / np.where(high > low, high - low, 1)
    return _DARKEST + (255 - _DARKEST) * shares.clip(0, 1)


def _display_bands(scene: Scene) -> np.ndarray:
    good = scene.good_bands
    if scene.wavelengths is not None:
        for wanted in _INFRARED_RED_GREEN_NM, _RED_GREEN_BLUE_NM:
            distance = np.abs(scene.wavelengths[good] - np.array(wanted)[:, None])
            if (distance.min(1) < 60).all():
                return good[distance.argmin(1)]
    if len(good) in (3, 4):
        return good[:3]
    # Near infrared, shortwave infrared and red, on a sensor that spans 400 to 2500 nm.
    return good[(len(good) * np.array([0.25, 0.6, 0.12])).astype(int)]
