"""Present stored arrays as cubes: turned, stacked or with their values mapped, by window."""

from collections.abc import Callable, Sequence

import numpy as np

from pyg_hsi.data.cube import Cube, chunks_of


class Oriented:
    """An array with any order of axes, sliced as ``[rows, columns, bands]``.

    ``axes`` are the array's axes for rows, columns and, if it has them, bands. Any other axis has
    length 1.
    """

    def __init__(self, array: Cube, axes: Sequence[int]) -> None:
        self.array, self.axes = array, tuple(axes)
        self.shape = (*(array.shape[axis] for axis in axes), 1)[:3]
        self.dtype = array.dtype.newbyteorder("=")
        self.chunks = None
        if chunks := chunks_of(array):
            self.chunks = (*(chunks[axis] for axis in axes), 1)[:3]
        elif axes[1] < axes[0]:  # stored column by column
            self.chunks = (self.shape[0], 1, self.shape[2])

    def __getitem__(self, window: tuple[slice, ...]) -> np.ndarray:
        parts = dict(zip(self.axes, window))
        index = tuple(parts.get(axis, slice(None)) for axis in range(len(self.array.shape)))
        values = np.asarray(self.array[index], self.dtype)
        values = values.transpose(*self.axes, *set(range(values.ndim)) - set(self.axes))
        return values.reshape((*values.shape[: len(self.axes)], 1)[:3])


class Stacked:
    """The bands of several cubes on one grid. ``order`` picks among all of them, from 0."""

    def __init__(self, parts: Sequence[Cube], order: Sequence[int] | None = None) -> None:
        self.parts = parts
        bands = [(n, band) for n, part in enumerate(parts) for band in range(part.shape[2])]
        self.bands = np.array(bands if order is None else [bands[place] for place in order])
        self.shape = (*parts[0].shape[:2], len(self.bands))
        self.dtype = np.result_type(*{part.dtype for part in parts})
        if len(parts) == len(bands):  # a file for each band, which is best read in one go
            self.chunks = (*self.shape[:2], 1)
        else:
            self.chunks = (*(chunks_of(parts[0]) or (1, self.shape[1]))[:2], self.shape[2])

    def __getitem__(self, window: tuple[slice, ...]) -> np.ndarray:
        rows, columns, wanted = (*window, slice(None))[:3]
        numbers, bands = self.bands[wanted].T
        area = len(range(self.shape[0])[rows]), len(range(self.shape[1])[columns])
        values = np.empty((len(bands), *area), self.dtype)
        for number in np.unique(numbers):
            part = self.parts[number][rows, columns].transpose(2, 0, 1)
            values[numbers == number] = part[bands[numbers == number]]
        return values.transpose(1, 2, 0)


class Mapped:
    """An array whose values go through ``function``, each on its own, as they are read."""

    def __init__(self, array: Cube, function: Callable[[np.ndarray], np.ndarray]) -> None:
        self.array, self.function = array, function
        self.shape, self.chunks = array.shape, chunks_of(array)
        self.dtype = function(np.zeros(1, array.dtype)).dtype

    def __getitem__(self, index: tuple[slice, ...]) -> np.ndarray:
        return self.function(self.array[index])


def with_nan(values: np.ndarray, nodata: float | None) -> np.ndarray:
    """``values`` as floats, with NaN in place of ``nodata``."""
    floats = values.astype(np.result_type(values.dtype, np.float32))
    if nodata is not None:
        with np.errstate(over="ignore"):
            floats[floats == nodata] = np.nan
    return floats
