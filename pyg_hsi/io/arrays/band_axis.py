"""Tell from an array's values which of its three axes holds the bands.

Pixels near each other have like spectra, so from one band to the next they rise or fall together.
From one row or column to the next they do so only along an edge.
"""

import numpy as np

from pyg_hsi.data.cube import Cube

_SAMPLE_SIDE = 64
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
        with np.errstate(all="ignore"):
            if (axis := _band_axis(block.astype(np.float32))) is not None:
                return axis
    return None


def _band_axis(block: np.ndarray) -> int | None:
    stacks = [np.moveaxis(block, axis, 0) for axis in range(3)]
    agreement = [_agreement(np.diff(stack, axis=0)) for stack in stacks]
    if (axis := _clear_best(agreement)) is not None:
        return axis
    # Uneven lighting makes rows and columns rise together too, but at a steady rate.
    axis = _clear_best([_agreement(np.diff(stack, 2, axis=0)) for stack in stacks])
    if axis is not None and (min(agreement) > 0 or agreement[axis] == max(agreement) > 0):
        return axis
    # Noise may hide the step between close bands, so take a dozen that lie further apart.
    spaced = [stack[:: max(1, len(stack) // 12)] for stack in stacks]
    return _clear_best([_agreement(np.diff(stack, axis=0)) for stack in spaced])


def _agreement(steps: np.ndarray) -> float:
    """How much more than by chance nearby places step the same way, in a typical slice.

    ``steps`` has a slice of differences for each step along one axis.
    """
    signs = np.nan_to_num(np.sign(steps))
    down, across = (min(_NEAR, size // 2) for size in signs.shape[1:])
    if not (len(signs) and down and across):
        return 0.0
    products = (
        signs[:, down:] * signs[:, :-down],
        signs[:, :, across:] * signs[:, :, :-across],
        signs[:, down:, across:] * signs[:, :-down, :-across],
    )
    typical = min(np.quantile(product.mean((1, 2)), 0.4) for product in products)
    return max(0.0, typical - 3 / np.sqrt(products[2].size))


def _clear_best(agreement: list[float]) -> int | None:
    _, second, best = sorted(agreement)
    return agreement.index(best) if best > 2 * second + 0.02 else None
