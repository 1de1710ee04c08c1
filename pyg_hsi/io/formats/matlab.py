"""MATLAB files up to version 7, whose arrays are loaded whole. Version 7.3 is HDF5."""

import math
import struct
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import scipy.io
import scipy.sparse

from pyg_hsi.io.formats.variables import Variable, open_variables
from pyg_hsi.io.raster import Raster, Wanted, reading

_HEADER_BYTES = 128
_BYTE_ORDERS = {b"\x00\x01IM": "<", b"\x01\x00MI": ">"}  # after the number of version 5
_DATA_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8"}
_UNCOMPRESSED = 14
_COMPLEX_AND_CLASS, _NUMERIC_CLASSES = 0x8FF, range(6, 16)


def open_matlab(path: Path, wanted: Wanted) -> Raster:
    with reading(path, "a MATLAB file"), path.open("rb") as file:
        return open_variables(path, list(_variables(file)), wanted)


def _variables(file: BinaryIO) -> Iterator[Variable]:
    for place, (name, shape, kind) in enumerate(scipy.io.whosmat(file)):
        if kind == "struct":
            yield from _fields(name, _load(file, name))
        else:
            is_numeric = kind in ("double", "single", "logical") or "int" in kind
            load = partial(_load_array, file, name, place, shape)
            yield Variable(name, shape, load, is_numeric=is_numeric)


def _fields(name: str, value: Any) -> Iterator[Variable]:
    if not isinstance(value, np.ndarray):
        return
    if value.dtype.names and value.size == 1:
        for key in value.dtype.names:
            yield from _fields(f"{name}.{key}", value[key].item())
    else:
        yield Variable(name, value.shape, lambda: value, is_numeric=value.dtype.kind in "biuf")


def _load(file: BinaryIO, name: str) -> np.ndarray:
    value = scipy.io.loadmat(file, variable_names=[name])[name]
    return value.toarray() if scipy.sparse.issparse(value) else value


def _load_array(file: BinaryIO, name: str, place: int, shape: tuple[int, ...]) -> np.ndarray:
    """NumPy reads a large uncompressed array five times faster than SciPy does."""
    if (dtype := _seek_values(file, place, math.prod(shape))) is None:
        return _load(file, name)
    return np.fromfile(file, dtype, math.prod(shape)).reshape(shape, order="F")


def _seek_values(file: BinaryIO, place: int, count: int) -> np.dtype | None:
    """Go to the values of the file's array at ``place`` and give their type, if they lie bare."""
    file.seek(0)
    if (order := _BYTE_ORDERS.get(file.read(_HEADER_BYTES)[-4:])) is None:
        return None

    def tag() -> tuple[int, ...]:
        return struct.unpack(f"{order}II", file.read(8))

    for _ in range(place):
        file.seek(tag()[1], 1)
    if tag()[0] != _UNCOMPRESSED:
        return None
    _, (flags, _) = tag(), tag()
    if flags & _COMPLEX_AND_CLASS not in _NUMERIC_CLASSES:
        return None
    for _ in ("shape", "name"):
        kind, size = tag()
        if kind < 2**16:  # otherwise up to four bytes lie within the tag
            file.seek(size + -size % 8, 1)
    kind, size = tag()
    if kind not in _DATA_TYPES:
        return None
    dtype = np.dtype(order + _DATA_TYPES[kind])
    return dtype if size == count * dtype.itemsize else None
