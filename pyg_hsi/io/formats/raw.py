"""Uncompressed arrays in files, read one window at a time."""

import math
from dataclasses import dataclass
from itertools import product
from operator import mul
from pathlib import Path

import numpy as np

from pyg_hsi.errors import InputError
from pyg_hsi.io.raster import describe_shape, reading

_BUFFER_BYTES = 2**22


@dataclass(frozen=True)
class RawArray:
    """A C-ordered array that starts ``offset`` bytes into a file, which is closed between reads.

    It is not a ``numpy.memmap``: that kills the process if the file is overwritten while in use,
    and its pages count as resident memory.
    """

    path: Path
    shape: tuple[int, ...]
    dtype: np.dtype
    offset: int = 0
    gap: int = 0
    """Bytes of other data between one slice of the first axis and the next."""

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
        shape = (*self.shape, 1)  # so that even a single value has an axis to be read along
        spans = [range(size)[part] for part, size in zip((*index, slice(None)), shape, strict=True)]
        values = np.empty([len(span) for span in spans], self.dtype)
        if not values.size:
            return values[..., 0]
        strides = [math.prod(shape[n + 1 :]) * self.dtype.itemsize for n in range(len(shape))]
        strides[0] += self.gap
        # Each read takes a stretch of one axis with all of the later ones. Use the first axis
        # whose stretch is wanted whole, or is small enough to cut down in a buffer.
        for axis in range(1 if self.gap else 0, len(shape)):
            span = spans[axis]
            stretch = (span[-1] - span[0] + 1, *shape[axis + 1 :])
            is_whole = stretch == values.shape[axis:]
            if is_whole or stretch[0] * strides[axis] <= _BUFFER_BYTES:
                break
        buffer = np.empty(0 if is_whole else stretch, self.dtype)
        wanted = (slice(None, None, span.step), *index[axis + 1 :])
        corners = product(*spans[:axis], span[:1])
        with reading(self.path, "raw values"), self.path.open("rb") as file:
            for corner, out in zip(corners, values.reshape(-1, *values.shape[axis:])):
                target = out if is_whole else buffer
                file.seek(self.offset + sum(map(mul, corner, strides)))
                if file.readinto(target.data) < target.nbytes:
                    raise EOFError("it ends too soon")
                if not is_whole:
                    out[...] = buffer[wanted]
        return values[..., 0]
