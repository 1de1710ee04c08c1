"""A band of raw values on disk that is filled window by window."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike

from pyg_hsi.data.windows import Window
from pyg_hsi.errors import InputError
from pyg_hsi.io.raster import describe_shape

_BLANK_VALUES = 2**18


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report a full disk, or any other failure of the system, as a problem with ``path``."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Free space or choose another place."
        ) from error


class Canvas:
    """An output being written. Pixels that no window covers stay nodata.

    It uses plain writes, because a full disk kills a process that writes through a memory map.
    """

    def __init__(
        self, file: BinaryIO, output: Path, shape: tuple[int, ...], dtype: np.dtype, nodata: int
    ) -> None:
        self._file, self._output, self._start = file, output, file.tell()
        self.shape, self.dtype, self.nodata = shape, dtype.newbyteorder("<"), nodata
        # Filling it now finds a lack of space before the long work does.
        size = shape[0] * shape[1]
        blank = np.full(min(size, _BLANK_VALUES), nodata, self.dtype).data
        with writing(output):
            file.writelines(blank[: size - at] for at in range(0, size, _BLANK_VALUES))
            file.flush()

    def write(self, window: tuple[slice, slice], values: ArrayLike) -> None:
        """Store the ``[rows, columns]`` values of one window."""
        rows, columns = (range(size)[side] for side, size in zip(window, self.shape))
        if np.shape(values) != (len(rows), len(columns)):
            raise InputError(
                f"Got {describe_shape(np.shape(values))} values for {len(rows)} x {len(columns)} "
                f"pixels of {self._output}. Give a map on the scene's grid."
            )
        stored = np.ascontiguousarray(values, self.dtype)
        with writing(self._output):
            for row, run in zip(rows, [stored] if len(columns) == self.shape[1] else stored):
                self._seek(row, columns.start)
                self._file.write(run.data)

    def strips(self, height: int) -> Iterator[tuple[Window, np.ndarray]]:
        """Read it all back, ``height`` rows at a time."""
        for window in Window.whole(self.shape).tiles(height, self.shape[1]):
            values = np.empty(window.shape, self.dtype)
            self._seek(window.top, 0)
            self._file.readinto(values.data)  # type: ignore[attr-defined]
            yield window, values

    def _seek(self, row: int, column: int) -> None:
        self._file.seek(self._start + (row * self.shape[1] + column) * self.dtype.itemsize)
