"""Scenes and maps thinned to the size of a picture, whatever their own size."""

from typing import Any

import numpy as np

from pyg_hsi.data.scene import Scene, as_scene

_SIDE = 800
_DARKEST = 40  # above black, so that water and shadow do not pass for missing data
_INFRARED_RED_GREEN_NM = 850, 650, 550
_RED_GREEN_BLUE_NM = 650, 550, 460


def preview_step(shape: tuple[int, ...]) -> int:
    """A picture shows every so many rows and columns."""
    return -(-max(shape[:2]) // _SIDE)


def thin(raster: np.ndarray) -> np.ndarray:
    """A copy of the rows and columns that a picture shows."""
    step = preview_step(raster.shape)
    return raster[::step, ::step].copy()


def false_colour(scene: Any) -> np.ndarray:
    """Three bands as a uint8 RGB image, at most 800 pixels a side and black only where invalid.

    With wavelengths they are near infrared, red and green. Each is stretched from its 2nd to its
    98th percentile.
    """
    scene = as_scene(scene)
    valid = thin(scene.valid)
    image = np.zeros((*valid.shape, 3), np.uint8)
    if valid.any():
        values = _read_thinned(scene, _display_bands(scene))[valid].astype(float)
        low, high = np.percentile(values, [2, 98], axis=0)
        stretched = (values - low) / np.where(high > low, high - low, 1)
        image[valid] = np.interp(stretched, (0, 1), (_DARKEST, 255))
    return image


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
    step = preview_step(scene.shape)
    out = np.empty((-(-scene.height // step), -(-scene.width // step), 3), scene.cube.dtype)
    for window in scene.windows():
        place = [slice(-(-side.start // step), -(-side.stop // step)) for side in window]
        if all(side.stop > side.start for side in place):
            rows, columns = (slice(side.start * step, (side.stop - 1) * step + 1) for side in place)
            out[tuple(place)] = scene.cube[rows, columns][::step, ::step, bands]
    return out
