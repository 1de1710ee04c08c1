"""Scenes and maps thinned to the size of a picture, whatever their own size."""

import math
from typing import Any

import numpy as np

from pyg_hsi.data.scene import Scene, as_scene
from pyg_hsi.data.windows import Window

_SIDE = 800
_DARKEST = 40  # above black, so that water and shadow do not pass for missing data
_INFRARED_RED_GREEN_NM = 850, 650, 550
_RED_GREEN_BLUE_NM = 650, 550, 460


def preview_step(shape: tuple[int, ...]) -> int:
    """A picture shows every so many rows and columns."""
    return math.ceil(max(shape[:2]) / _SIDE)


def preview_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    return _place(Window.whole(shape), preview_step(shape)).shape


def thin(raster: np.ndarray) -> np.ndarray:
    """A copy of the rows and columns that a picture shows."""
    step = preview_step(raster.shape)
    return raster[::step, ::step].copy()


class Preview:
    """What :func:`thin` gives of a raster that comes window by window and is never whole."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype) -> None:
        self._step = preview_step(shape)
        self.values = np.empty(preview_shape(shape), dtype)

    def write(self, window: Window, values: np.ndarray) -> None:
        shown = tuple(slice(-side.start % self._step, None, self._step) for side in window)
        self.values[_place(window, self._step)] = values[shown]


def false_colour(scene: Any) -> np.ndarray:
    """Three bands as a uint8 RGB image, at most 800 pixels a side and black only where invalid.

    With wavelengths they are near infrared, red and green. Each is stretched from its 2nd to its
    98th percentile.
    """
    scene = as_scene(scene)
    valid = thin(scene.valid)
    image = np.zeros((*valid.shape, 3), np.uint8)
    if valid.any():
        for channel, band in enumerate(_read_thinned(scene, _display_bands(scene))):
            image[..., channel][valid] = _stretch(band[valid])
    return image


def _stretch(values: np.ndarray) -> np.ndarray:
    values = values.astype(float)
    low, high = np.percentile(values, [2, 98])
    values -= low
    values *= (255 - _DARKEST) / (high - low or 1)
    return values.clip(0, 255 - _DARKEST, out=values).astype(np.uint8) + _DARKEST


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


def _read_thinned(scene: Scene, bands: np.ndarray) -> np.ndarray:
    """``[bands, rows, columns]``. A window is read only from its first shown pixel to its last."""
    step = preview_step(scene.shape)
    out = np.empty((*preview_shape(scene.shape), len(bands)), scene.cube.dtype)
    for window in scene.windows():
        place = _place(window, step)
        if all(place.shape):
            rows, columns = (slice(side.start * step, (side.stop - 1) * step + 1) for side in place)
            out[place] = scene.cube[rows, columns][::step, ::step, bands]
    return out.transpose(2, 0, 1)


def _place(window: Window, step: int) -> Window:
    """Where a window lies in the thinned raster."""
    return Window(*(slice(math.ceil(s.start / step), math.ceil(s.stop / step)) for s in window))
