"""Present a stored array as a cube, and take bounded pieces of it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pyg_hsi.data.cube import Cube

_CHUNK_VALUES = 2**25


class Oriented:
    """An array with any order of axes, sliced as ``[rows, columns, bands]``.

    ``axes`` are the array's axes for rows, columns and, if it has them, bands. Any other axis has
    length 1. ``dtype`` is the type to take its values as, if that is not their own.
    """

    def __init__(self, array: Any, axes: Sequence[int], dtype: np.dtype | None = None) -> None:
        self.array, self.axes = array, tuple(axes)
        self.shape = (*(array.shape[axis] for axis in axes), 1)[:3]
        self.dtype = (array.dtype if dtype is None else dtype).newbyteorder("=")
        self.chunks = None
        if chunks := getattr(array, "chunks", None):
            self.chunks = bounded_chunks(chunks[axes[0]], chunks[axes[1]], self.shape[2])
        elif axes[1] < axes[0]:
            self.chunks = bounded_chunks(self.shape[0], 1, self.shape[2])

    def __getitem__(self, window: tuple[slice, slice]) -> np.ndarray:
        index = [slice(None)] * len(self.array.shape)
        index[self.axes[0]], index[self.axes[1]] = window
        values = np.asarray(self.array[tuple(index)], self.dtype)
        values = values.transpose(*self.axes, *set(range(values.ndim)) - set(self.axes))
        return values.reshape(*values.shape[:2], self.shape[2])


def bounded_chunks(rows: int, columns: int, bands: int) -> tuple[int, int]:
    """A file's block size, cut down where one block of every band would be too much to hold."""
    pieces = math.ceil(rows * columns * bands / _CHUNK_VALUES)
    return math.ceil(rows / max(pieces, 1)), columns


def gather(cube: Cube, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """``[pixels, bands]`` at the given pixels, reading only boxes of bounded size around them."""
    top, left = rows.min(), columns.min()
    height, width = int(rows.max() - top) + 1, int(columns.max() - left) + 1
    if height * width * cube.shape[2] <= _CHUNK_VALUES:
        box = cube[top : top + height, left : left + width]
        if box.flags.c_contiguous:  # one index is several times faster than two
            return box.reshape(height * width, -1).take((rows - top) * width + columns - left, 0)
        return box[rows - top, columns - left]
    first = rows < top + height // 2 if height > width else columns < left + width // 2
    values = np.empty((len(rows), cube.shape[2]), cube.dtype)
    for half in (first, ~first):
        values[half] = gather(cube, rows[half], columns[half])
    return values
