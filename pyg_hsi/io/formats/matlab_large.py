"""Find the values of an array in a MATLAB 5 file, where SciPy would load too many at once.

The file is a row of elements, each behind a tag of its type and size, and each perhaps deflated.
An array's element holds four more: its flags, its shape, its name and its values.
"""

import io
import struct
import zlib
from pathlib import Path
from typing import IO

import numpy as np

from pyg_hsi.data.cube import Cube
from pyg_hsi.io.file_cube import unpack
from pyg_hsi.io.formats.raw import RawArray

_DEFLATED, _COMPLEX_FLAG = 15, 0x800
_TYPES = {
    1: "i1",
    2: "u1",
    3: "i2",
    4: "u2",
    5: "i4",
    6: "u4",
    7: "f4",
    9: "f8",
    12: "i8",
    13: "u8",
}


class _Inflated(io.RawIOBase):
    """The zlib stream that starts at a file's position."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.inflater = file, zlib.decompressobj()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        data = b""
        while not (data or self.inflater.eof):
            packed = self.inflater.unconsumed_tail or self.file.read(2**18)
            if not (data := self.inflater.decompress(packed, len(buffer))) and not packed:
                raise EOFError("it ends too soon")
        buffer[: len(data)] = data
        return len(data)


def open_large(path: Path, place: int, shape: tuple[int, ...]) -> Cube:
    """The array at that place in the file, from 0, with its axes reversed as they are stored."""
    with path.open("rb") as file:
        order = "<" if file.read(128).endswith(b"IM") else ">"
        for _ in range(place):
            file.seek(_tag(file, order)[1], io.SEEK_CUR)
        stream = file
        if _tag(file, order)[0] == _DEFLATED:
            stream = io.BufferedReader(_Inflated(file))
            _tag(stream, order)
        _tag(stream, order)
        if _tag(stream, order)[0] & _COMPLEX_FLAG:
            raise ValueError("its values are complex")
        for _ in "shape", "name":
            kind, size = _tag(stream, order)
            if kind < 2**16:  # or else the content is short, and lies within the tag
                stream.read(size + -size % 8)
        dtype = np.dtype(order + _TYPES[_tag(stream, order)[0]])
        if stream is not file:
            return unpack(stream, shape[::-1], dtype)
        array = RawArray(path.absolute(), shape[::-1], dtype, file.tell())
    array.check_size()
    return array


def _tag(stream: IO[bytes], order: str) -> tuple[int, ...]:
    return struct.unpack(order + "II", stream.read(8))
