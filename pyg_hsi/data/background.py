"""Find the plain tray or belt that the samples of a lab image lie on."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pyg_hsi.data.scene import Scene, SceneLike, as_scene
from pyg_hsi.progress import track

logger = logging.getLogger(__name__)

_SAMPLES = 4096  # pixels that a background's spectrum and light are fitted on
_SIGMAS = 6.0
_SHAPE_TOLERANCE = 0.04  # of a spectrum's length, so about an angle in radians
# A background's least and greatest brightness, against the fitted light. Darker spots of its own
# colour are shadows if there are other samples to cast them, and else are the samples.
_SHADOWS, _GLARE = (0.4, 0.75), 1.5
_HALO = 0.25  # blur spreads a sample's contrast to the pixels around it, at up to this share
# How many times as far from a background its samples lie as its own odd pixels do; if specks.
_GAP, _SPECKS_GAP = 3.0, 5.0
# How much of the border a background covers: usually, where samples fill the image, on each side.
_BORDER_SHARE, _TIGHT_SHARE, _SIDE_SHARE = 0.75, 0.6, 0.25
_LEAST_SAMPLE, _SPECKS = 0.001, 0.05  # shares of the image


class Border(NamedTuple):
    """What lies round the edge of an image."""

    spectrum: np.ndarray
    background: np.ndarray | None
    """``[height, width]``, true on that material, if it is plain and something lies on it."""


def without_background(scene: SceneLike) -> Scene:
    """Mask a plain background, such as a tray or a belt, however unevenly it is lit.

    A background is one material that covers most of the image's border and has something else
    lying on it. Shadows on it count as background.

    Args:
        scene: A scene, or a ``[height, width, bands]`` array.

    Returns:
        The scene with only its samples valid, or as it was if it has no such background.

    Example:
        >>> cube = np.full((9, 9, 3), 0.1)
        >>> cube[2:6, 3:7] = 0.2, 0.5, 0.9
        >>> int(without_background(cube).valid.sum())
        16
    """
    scene = as_scene(scene)
    border = _find(scene)
    if border is None or border.background is None:
        return scene
    return scene.without(pixels=border.background)


def without_backgrounds(scenes: Sequence[Scene], classes: Sequence[str]) -> list[Scene]:
    """As :func:`without_background`, for images that each show one class.

    A spot on a leaf looks like a sample on a tray. So a material is no background if it fills as
    many images as it surrounds, or if it holds only specks and surrounds only one class.
    """
    borders = {
        n: b for n, one in enumerate(track(scenes, "Finding backgrounds")) if (b := _find(one))
    }
    bands = min((len(border.spectrum) for border in borders.values()), default=0)
    spectra = np.array([_unit(border.spectrum[:bands]) for border in borders.values()])
    has_samples = np.array([border.background is not None for border in borders.values()])
    names, result = np.array([classes[number] for number in borders]), list(scenes)
    for place, (number, (_, background)) in enumerate(borders.items()):
        if background is None:
            continue
        alike = np.linalg.norm(spectra - spectra[place], axis=1) < _SHAPE_TOLERANCE
        others = names != names[place]
        is_its_own = others.any() and not (alike & others).any()
        has_specks = background.mean() > 1 - _SPECKS
        if has_samples[alike].mean() > 0.5 and not (has_specks and is_its_own):
            result[number] = scenes[number].without(pixels=background)
    if count := sum(new is not old for new, old in zip(result, scenes)):
        message = "Left out a plain background in %d of %d images. --background keep keeps it."
        logger.info(message, count, len(scenes))
    return result


def _find(scene: Scene) -> Border | None:
    """The border's material and where it lies; None if the border is mostly without data."""
    rim = np.ones(scene.shape[:2], bool)
    rim[1:-1, 1:-1] = False
    if scene.valid[rim].mean() < _TIGHT_SHARE:
        return None
    rows, columns = _some(rim & scene.valid)
    spectra = scene.spectra(rows, columns)
    spectrum = np.median(spectra, axis=0)
    # Bands that are noisier than most count for less.
    spread = np.median(np.abs(spectra - np.outer(spectra @ _unit(spectrum), _unit(spectrum))), 0)
    usual = max(np.median(spread), 1e-3 * np.abs(spectrum).mean(), 1e-20)
    weights = usual / np.maximum(spread, usual)
    axis = _unit(spectrum * weights)
    brightness, deviation = (np.zeros(scene.shape[:2], np.float32) for _ in range(2))
    for window in scene.windows():
        brightness[window], deviation[window] = _split(scene.read(window) * weights, axis)
    # A plain material varies no more along the border than from one pixel to the next.
    beside = scene.spectra(*_beside(rows, columns, scene.valid))
    steps, turns = _split((spectra - beside) * weights, axis)
    level, noise = np.median(brightness[rows, columns]), np.median(np.abs(steps))
    if np.median(deviation[rows, columns]) > max(1.5 * np.median(turns), _SHAPE_TOLERANCE * level):
        return Border(spectrum, None)
    for shadow in _SHADOWS:
        samples, misfit = _samples(
            brightness, deviation, (rows, columns), noise, shadow, scene.valid
        )
        background = scene.valid & ~samples
        if samples.mean() < _LEAST_SAMPLE or not _surrounds(background, rim):
            continue
        if any(_stand_out(one, samples, background) for one in (deviation, misfit)):
            return Border(spectrum, background)
    return Border(spectrum, None)


def _surrounds(background: np.ndarray, rim: np.ndarray) -> bool:
    sides = background[0], background[-1], background[:, 0], background[:, -1]
    share = float(background[rim].mean())
    is_tight = share >= _TIGHT_SHARE and 1 - share < (1 - background.mean()) / 2
    is_on_each_side = all(side.mean() >= _SIDE_SHARE for side in sides)
    return is_on_each_side and (share >= _BORDER_SHARE or is_tight)


def _stand_out(distance: np.ndarray, samples: np.ndarray, background: np.ndarray) -> bool:
    """Whether the samples are another thing, and not just the far end of a texture."""
    usual, odd = np.quantile(distance[_some(background)], (0.5, 0.95))
    gap = _SPECKS_GAP if samples.mean() < _SPECKS else _GAP
    return np.median(distance[_some(samples)]) - usual > gap * (odd - usual)


def _samples(
    brightness: np.ndarray,
    deviation: np.ndarray,
    border: tuple[np.ndarray, np.ndarray],
    noise: float,
    shadow: float,
    valid: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Where the spectrum has another shape than the border's, or is much brighter or darker.

    With it comes how far each pixel's brightness is from that of the background there.
    """
    from scipy import ndimage

    usual = np.median(deviation[border])
    limit = usual + _SIGMAS * 1.48 * np.median(np.abs(deviation[border] - usual))
    level = max(np.median(brightness[border]), _SIGMAS * noise, 1e-20)

    def differs(light: np.ndarray | float) -> np.ndarray:
        turned = deviation > np.maximum(
            limit * np.maximum(light / level, 1), _SHAPE_TOLERANCE * light
        )
        darkest, brightest = shadow * light - _SIGMAS * noise, _GLARE * light + _SIGMAS * noise
        return turned | (brightness < darkest) | (brightness > brightest)

    light = np.median(brightness[border])
    for _ in range(4):  # each fit reaches further into the parts that are lit otherwise
        if (plain := valid & ~differs(light)).any():
            light = _fit_light(brightness, *_some(plain))
    misfit = np.abs(brightness - light)
    contrast = np.hypot(deviation, misfit) * valid
    found = valid & differs(light) & (contrast > _HALO * ndimage.maximum_filter(contrast, 5))
    # Single pixels and lines are the detector's faults, on either side.
    block = np.ones((2, 2), bool)
    found &= ndimage.binary_dilation(ndimage.binary_opening(found, block))
    found |= ~ndimage.binary_dilation(ndimage.binary_opening(~found, block))
    return valid & found, misfit


def _fit_light(brightness: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The quadratic surface nearest to the brightness of these pixels, kept within its range."""
    y, x = (np.linspace(-1, 1, size, dtype=np.float32) for size in brightness.shape)
    values, terms = brightness[rows, columns], np.add.outer(range(3), range(3)) <= 2
    powers = np.polynomial.polynomial.polyvander2d(y[rows], x[columns], (2, 2))
    weights = np.zeros((3, 3), np.float32)
    weights[terms] = np.linalg.lstsq(powers[:, terms.ravel()], values)[0]
    return np.polynomial.polynomial.polygrid2d(y, x, weights).clip(
        *np.quantile(values, (0.01, 0.99)).tolist()
    )


def _split(spectra: np.ndarray, axis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The length of each spectrum along the axis, and its distance from it."""
    along = spectra @ axis
    return along, np.linalg.norm(spectra - along[..., None] * axis, axis=-1)


def _beside(
    rows: np.ndarray, columns: np.ndarray, valid: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The pixel diagonally inwards from each, or itself if that is invalid."""
    near = [at + np.sign(size // 2 - at) for at, size in zip((rows, columns), valid.shape)]
    is_valid = valid[near[0], near[1]]
    return np.where(is_valid, near[0], rows), np.where(is_valid, near[1], columns)


def _some(where: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of pixels spread evenly over those that are true."""
    pixels = np.flatnonzero(where)
    chosen = np.linspace(0, len(pixels) - 1, min(len(pixels), _SAMPLES)).astype(int)
    return np.divmod(pixels[chosen], where.shape[1])


def _unit(spectrum: np.ndarray) -> np.ndarray:
    return spectrum / (np.linalg.norm(spectrum) or 1)
