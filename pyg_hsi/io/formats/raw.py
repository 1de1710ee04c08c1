"""Uncompressed arrays in files, mapped one window at a time."""

import math
import mmap
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from pyg_hsi.errors import InputError
from pyg_hsi.io.raster import describe_shape, reading

_MAPPED_BYTES = 2**25


@dataclass(frozen=True)
class RawArray:
    """A C-ordered array that starts ``offset`` bytes into a file.

    Mapped pages count as resident memory for as long as their map lives, so each read makes its
    own short maps. Between reads the file is closed.
    """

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
        spans = [range(size)[part] for part, size in zip(index, self.shape, strict=True)]
        shape = [len(span) for span in spans]
        if 0 in shape:
            return np.empty(shape, self.dtype)
        step = max(1, _MAPPED_BYTES // (self._strides[0] * spans[0].step))
        with reading(self.path, "raw values"), self.path.open("rb") as file:
            # A map of values that lie side by side takes no more memory than a copy would.
            if shape[0] <= step or (spans[0].step == 1 and tuple(shape[1:]) == self.shape[1:]):
                return self._map(file, spans)
            values = np.empty(shape, self.dtype.newbyteorder("="))
            for at in range(0, shape[0], step):
                values[at : at + step] = self._map(file, [spans[0][at : at + step], *spans[1:]])
        return values

    @property
    def _strides(self) -> list[int]:
        return [
            math.prod(self.shape[n + 1 :]) * self.dtype.itemsize for n in range(len(self.shape))
        ]

    def _map(self, file: BinaryIO, spans: list[range]) -> np.ndarray:
        axes = list(zip(spans, self._strides))
        first = self.offset + sum(span[0] * stride for span, stride in axes)
        end = self.offset + sum(span[-1] * stride for span, stride in axes) + self.dtype.itemsize
        start = first - first % mmap.ALLOCATIONGRANULARITY
        pages = mmap.mmap(file.fileno(), end - start, access=mmap.ACCESS_READ, offset=start)
        strides = [span.step * stride for span, stride in axes]
        return np.ndarray([len(span) for span in spans], self.dtype, pages, first - start, strides)
