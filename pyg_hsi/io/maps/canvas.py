"""A scratch band on disk, which takes windows in any order and gives strips to an encoder.

A compressed GeoTIFF grows each time a tile is rewritten, and PNG has no windows at all.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import numpy as np
from numpy.typing import ArrayLike

from pyg_hsi.data.windows import Window
from pyg_hsi.errors import InputError
from pyg_hsi.io.atomic import writing
from pyg_hsi.io.raster import describe_shape

_STRIP_ROWS = 256  # a row of GeoTIFF tiles


class Canvas:
    """A map being written. Pixels that no window covers stay nodata.

    It uses plain writes, because a full disk kills a process that writes through a memory map.
    """

    def __init__(
        self, file: IO[bytes], output: Path, shape: tuple[int, ...], dtype: np.dtype, nodata: int
    ) -> None:
        self._file, self._output = file, output
        self.shape, self.dtype, self.nodata = shape, dtype.newbyteorder("<"), nodata

    def write(self, window: tuple[slice, slice], values: ArrayLike) -> None:
        """Store the ``[rows, columns]`` ``values`` at ``window``, a row and a column slice."""
        rows, columns = (range(size)[side] for side, size in zip(window, self.shape))
        if np.shape(values) != (len(rows), len(columns)):
            raise InputError(
                f"Got {describe_shape(np.shape(values))} values for {len(rows)} x {len(columns)} "
                f"pixels of {self._output}. Give a map on the scene's grid."
            )
        with writing(self._output):
            for row, line in zip(rows, np.asarray(values)):
                self._file.seek((row * self.shape[1] + columns.start) * self.dtype.itemsize)
                self._file.write(np.ascontiguousarray(line, self.dtype).data)

    def strips(self) -> Iterator[tuple[Window, np.ndarray]]:
        """Read it all back, from the top."""
        self._file.seek(0)
        for window in Window.whole(self.shape).tiles(_STRIP_ROWS, self.shape[1]):
            stored = self._file.read(window.shape[0] * self.shape[1] * self.dtype.itemsize)
            yield window, np.frombuffer(stored, self.dtype).reshape(window.shape)


@contextmanager
def open_canvas(
    output: Path, shape: tuple[int, ...], dtype: np.dtype, nodata: int
) -> Iterator[Canvas]:
    """A canvas of nodata beside ``output``, which finds a lack of space before the work does."""
    with writing(output):
        file = TemporaryFile(dir=output.parent)  # noqa: SIM115
    try:
        canvas = Canvas(file, output, shape, dtype, nodata)
        canvas.write(Window.whole(shape), np.broadcast_to(canvas.dtype.type(nodata), shape))
        yield canvas
    finally:
        with suppress(OSError):  # its last bytes may not fit, which must not hide an earlier error
            file.close()
