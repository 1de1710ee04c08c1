"""Uncompressed arrays in files, mapped one window at a time."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pyg_hsi.errors import InputError
from pyg_hsi.io.cubes import StoredArray
from pyg_hsi.io.raster import describe_shape, reading

_MAPPED_BYTES = 2**25


@dataclass(frozen=True)
class RawArray:
    """A C-ordered array that starts ``offset`` bytes into a file, which is closed between reads."""

    path: Path
    shape: tuple[int, ...]
    dtype: np.dtype
    offset: int = 0

    @property
    def end(self) -> int:
        """The size that the file must have."""
        return self.offset + math.prod(self.shape) * self.dtype.itemsize

    def check_size(self) -> int:
        """Refuse a file that ends before the array does, and count the bytes that follow it."""
        size = self.path.stat().st_size
        if size < self.end:
            raise InputError(
                f"{self.path} has {size:,} bytes, but its header describes {self.end:,} "
                f"({describe_shape(self.shape)} {self.dtype.name} values from byte {self.offset}). "
                "The file is cut short or the header is wrong; copy both again."
            )
        return size - self.end

    def __getitem__(self, index: tuple[slice, ...]) -> np.ndarray:
        return read_in_slabs(self, self._map, index)

    def _map(self, index: tuple[slice, ...]) -> np.ndarray:
        rows = range(self.shape[0])[index[0]]
        start = self.offset + rows.start * _slice_bytes(self)
        shape = (rows.stop - rows.start, *self.shape[1:])
        with reading(self.path, "raw values"):
            mapped = np.memmap(self.path, self.dtype, "r", start, shape)
        return np.asarray(mapped[:: rows.step, *index[1:]])


def read_in_slabs(
    array: StoredArray, read: Callable[[tuple[slice, ...]], np.ndarray], index: tuple[slice, ...]
) -> np.ndarray:
    """``array[index]``, by calls of ``read`` that each map a short stretch of the first axis.

    Mapped pages count as resident memory for as long as their map lives, and the system maps far
    more of them than a window asks for.
    """
    spans = [range(size)[part] for part, size in zip(index, array.shape, strict=True)]
    step = max(1, _MAPPED_BYTES // (_slice_bytes(array) * spans[0].step))
    if 0 < len(spans[0]) <= step:
        return read(index)
    values = np.empty([len(span) for span in spans], array.dtype.newbyteorder("="))
    for at in range(0, len(values), step):
        slab = spans[0][at : at + step]
        values[at : at + step] = read((slice(slab.start, slab.stop, slab.step), *index[1:]))
    return values


def _slice_bytes(array: StoredArray) -> int:
    return math.prod(array.shape[1:]) * array.dtype.itemsize
