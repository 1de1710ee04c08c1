"""Tell from an array's values which of its three axes holds the bands.

No one sign holds in every cube: standardised bands have no common shape, and a scene of stripes
looks like a spectrum from the side. So where the surest sign is faint, three signs vote.
"""

import warnings
from collections.abc import Sequence

import numpy as np

from pyg_hsi.data.cube import Cube

_SAMPLE_SIDE = 64
_GROUPS = 12
_NEAR = 3  # pixels, since resampling makes adjacent ones share even their noise


def band_axis_by_values(array: Cube) -> int | None:
    """The axis that the values clearly point to, if any.

    Example:
        >>> noise = np.random.default_rng(0).random((12, 24, 30))
        >>> spectrum = np.arange(12).reshape(12, 1, 1)
        >>> band_axis_by_values(noise + spectrum), band_axis_by_values(noise)
        (0, None)
    """
    spare = np.maximum(np.subtract(array.shape, _SAMPLE_SIDE), 0)
    # Blocks along the diagonal, since the middle may have no data.
    for corner in dict.fromkeys(tuple(spare * quarter // 4) for quarter in (2, 1, 3, 0, 4)):
        block = array[tuple(slice(int(start), int(start) + _SAMPLE_SIDE) for start in corner)]
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of NaN
            if (axis := _band_axis(block.astype(np.float32))) is not None:
                return axis
    return None


def _band_axis(block: np.ndarray) -> int | None:
    stacks = [np.moveaxis(block, axis, 0) for axis in range(3)]
    steps = list(map(_coarse_steps, stacks))
    # Three bands are too few to show one picture, which must not favour the other axes.
    pictures = list(map(_same_picture, steps)) if min(block.shape) > 3 else [0.0] * 3
    if (axis := _best(pictures, 1.5, 0.06)) is not None:
        return axis
    votes = [
        _best(pictures, 2, 0.03),
        _best(list(map(_same_spectrum, steps)), 2, 0.04),
        _odd_one(list(map(_typical_step, stacks)), block.size),
    ]
    return _best([votes.count(axis) for axis in range(3)], 1)


def _coarse_steps(stack: np.ndarray) -> np.ndarray:
    """Differences between means of slices, since noise may hide the step between close bands."""
    size = max(1, len(stack) // _GROUPS)
    groups = stack[: len(stack) // size * size].reshape(-1, size, *stack.shape[1:])
    return np.diff(np.nanmean(groups, axis=1), axis=0)


def _same_spectrum(steps: np.ndarray) -> float:
    """How much more than by chance distant places rise and fall together, in a typical step.

    From band to band they do. From one row to the next they do so only along a straight edge.
    """
    signs = np.nan_to_num(np.sign(steps))
    down, across = (max(1, size // 4) for size in signs.shape[1:])
    if min(len(signs) + 1, *signs.shape[1:]) < 2:
        return 0.0
    products = (
        signs[:, down:] * signs[:, :-down],
        signs[:, :, across:] * signs[:, :, :-across],
        signs[:, down:, across:] * signs[:, :-down, :-across],
    )
    typical = min(np.quantile(product.mean((1, 2)), 0.4) for product in products)
    return max(0.0, typical - 3 / np.sqrt(products[2].size))


def _same_picture(steps: np.ndarray) -> float:
    """How much more than by chance distant steps along an axis show corners in the same places.

    All bands show one picture, while distant rows cross other objects.
    """
    gap = max(2, len(steps) // 3)
    down, across = (np.clip(size // 6, 1, _NEAR) for size in steps.shape[1:])
    edges = steps[:, down:] - steps[:, :-down]
    corners = np.nan_to_num(edges[:, :, across:] - edges[:, :, :-across]).reshape(len(steps), -1)
    corners[np.abs(corners) < 1e-4 * np.nanmax(np.abs(steps))] = 0  # rounding errors
    corners = np.sign(corners) * np.sqrt(np.abs(corners))  # so that no few values decide
    corners /= np.linalg.norm(corners, axis=1, keepdims=True) + 1e-30
    correlation, chance = np.abs(corners @ corners.T), np.sqrt(corners**2 @ corners.T**2)
    pairs = np.triu_indices(len(steps), gap)
    return max(0.0, (correlation - (1 + 3 / np.sqrt(len(pairs[0]))) * chance)[pairs].mean())


def _typical_step(stack: np.ndarray) -> float:
    return float(np.nan_to_num(np.nanmedian(np.abs(np.diff(stack, axis=0)))))


def _best(scores: Sequence[float], times: float, margin: float = 0) -> int | None:
    _, second, best = sorted(scores)
    return scores.index(best) if best > times * second + margin else None


def _odd_one(sizes: Sequence[float], count: int) -> int | None:
    """The axis whose steps stand out: neighbouring pixels are alike, as much down as across."""
    least, middle, most = sorted(sizes)
    ratio = max(1.3, 1 + 7 / np.sqrt(count))  # which noise of so many values seldom reaches
    if most > ratio * middle and most * least >= middle**2 and middle <= 2 * least:
        return sizes.index(most)
    return sizes.index(least) if middle > 1.5 * ratio * least and most < 1.15 * middle else None
