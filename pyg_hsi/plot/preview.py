"""Scenes and maps thinned to the size of a picture, whatever their own size."""

import math

import numpy as np

from pyg_hsi.data.scene import Scene, SceneLike, as_scene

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


def false_colour(scene: SceneLike, *, full_size: bool = False) -> np.ndarray:
    """Three bands as a uint8 RGB image, at most 800 pixels a side and black only where invalid.

    Args:
        scene: A ``Scene`` or a ``[height, width, bands]`` array. With wavelengths, the bands are
            near infrared, red and green. Each is stretched from its 2nd to its 98th percentile.
        full_size: Keep every pixel, however large the scene.

    Example:
        >>> false_colour(np.random.default_rng(0).random((20, 30, 50))).shape
        (20, 30, 3)
    """
    scene = as_scene(scene)
    step = 1 if full_size else preview_step(scene.shape)
    valid = scene.valid[::step, ::step]
    image = np.zeros((*valid.shape, 3), np.uint8)
    if valid.any():
        for channel, values in enumerate(_read_bands(scene, _display_bands(scene), step)):
            image[..., channel][valid] = _stretch(values[valid])
    return image


def _read_bands(scene: Scene, bands: np.ndarray, step: int) -> np.ndarray:
    """``[bands, rows, columns]`` of every so many rows and columns, read window by window."""
    values = np.empty((*scene.valid[::step, ::step].shape, len(bands)), np.float32)
    for window in scene.windows():
        rows, columns = (slice(-side.start % step, None, step) for side in window)
        place = [slice(math.ceil(one.start / step), math.ceil(one.stop / step)) for one in window]
        with np.errstate(over="ignore"):  # nodata may be the lowest float64
            values[*place] = scene.cube[window.rows, window.columns][rows, columns][..., bands]
    return np.moveaxis(values, -1, 0)


def _stretch(values: np.ndarray) -> np.ndarray:
    low, high = np.percentile(values, [2, 98])
    shares = (values - float(low)) / (float(high - low) or 1)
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
