"""Which pixels make up each patch."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import maximum_filter

MAX_PATCH_SIZE = 63
TURNS = 8


class PatchGrid:
    """The geometry of square patches, with the pixels of all scenes numbered in reading order.

    A patch of size 8 around row r covers rows r - 4 to r + 3. It is mirrored at the scene's
    borders, and its centre stands in for any invalid pixel, so that it is always whole.

    Args:
        valid: Each scene's ``[height, width]`` mask of valid pixels.
        size: The side of a patch.

    >>> PatchGrid([np.ones((3, 4), bool)], 3).patches(np.array([0]))
    array([[[5, 4, 5],
            [1, 0, 1],
            [5, 4, 5]]])
    """

    def __init__(self, valid: Sequence[np.ndarray], size: int) -> None:
        self.size = size
        self._shapes = np.array([mask.shape for mask in valid], int)
        self._starts = np.concatenate([[0], self._shapes.prod(axis=1).cumsum()])
        self._valid = np.concatenate([mask.ravel() for mask in valid])

    def locate(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The scene, row and column of numbered pixels."""
        scene = self._starts.searchsorted(pixels, side="right") - 1
        rows, columns = np.divmod(pixels - self._starts[scene], self._shapes[scene, 1])
        return scene, rows, columns

    def patches(self, centres: np.ndarray, turns: np.ndarray | None = None) -> np.ndarray:
        """The ``[patches, size, size]`` pixels around valid ``centres``.

        ``turns`` picks, from 0 to 7, each patch's flip or quarter turn about its centre.
        """
        scene, row, column = self.locate(centres)
        height, width = self._shapes[scene].T[..., None]
        down = across = np.arange(self.size) - self.size // 2
        if turns is not None:
            down, across = (np.where(turns[:, None] & bit, -down, down) for bit in (1, 2))
        rows = _mirror(row[:, None] + down, height) * width + self._starts[scene, None]
        pixels = rows[:, :, None] + _mirror(column[:, None] + across, width)[:, None]
        if turns is not None:
            transposed = turns & 4 > 0
            pixels[transposed] = pixels[transposed].swapaxes(1, 2)
        return np.where(self._valid[pixels], pixels, centres[:, None, None])

    def reached(self, centres: np.ndarray) -> np.ndarray:
        """True for each pixel that some patch around ``centres`` holds, however it is turned."""
        marks = np.zeros_like(self._valid)
        marks[centres] = True
        for scene, shape in zip(np.split(marks, self._starts[1:-1]), self._shapes):
            scene[:] = maximum_filter(scene.reshape(shape), self.size | 1, mode="constant").ravel()
        return marks & self._valid


def _mirror(places: np.ndarray, length: np.ndarray) -> np.ndarray:
    last = length - 1
    return last - np.abs(places % np.maximum(2 * last, 1) - last)
