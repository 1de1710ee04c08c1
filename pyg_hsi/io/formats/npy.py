"""NumPy's ``.npy`` and ``.npz`` files. Nothing in them is ever unpickled."""

import math
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import IO
from zipfile import ZIP_STORED, ZipFile, ZipInfo

import numpy as np
from numpy.lib import format as npy_format

from pyg_hsi.data.cube import Cube
from pyg_hsi.io.arrays.open import open_variables
from pyg_hsi.io.arrays.variables import Variable
from pyg_hsi.io.file_cube import MOST_LOADED, unpack
from pyg_hsi.io.formats.raw import RawArray
from pyg_hsi.io.raster import Raster, Wanted, reading


def open_npy(path: Path, wanted: Wanted) -> Raster:
    with reading(path, "a NumPy array"), path.open("rb") as file:
        return open_variables(
            path, [_uncompressed(path, "one array", file)], replace(wanted, key=None)
        )


def open_npz(path: Path, wanted: Wanted) -> Raster:
    with reading(path, "a NumPy archive"), path.open("rb") as file, ZipFile(file) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        return open_variables(path, [_member(path, file, archive, one) for one in members], wanted)


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    if npy_format.read_magic(file) == (1, 0):
        return npy_format.read_array_header_1_0(file)
    return npy_format.read_array_header_2_0(file)


def _uncompressed(path: Path, name: str, file: IO[bytes]) -> Variable:
    shape, is_fortran, dtype = _header(file)
    array = RawArray(path.absolute(), shape[:: -1 if is_fortran else 1], dtype, file.tell())
    if dtype.kind in "biuf":
        array.check_size()
    return Variable(name, shape, lambda: array, is_fortran, is_numeric=dtype.kind in "biuf")


def _member(path: Path, file: IO[bytes], archive: ZipFile, member: ZipInfo) -> Variable:
    name = member.filename.removesuffix(".npy")
    with archive.open(member) as stream:
        if member.compress_type == ZIP_STORED:
            # Opening the member has moved the archive's own file to its first byte.
            return _uncompressed(path, name, file)
        shape, is_fortran, dtype = _header(stream)
    step = -1 if is_fortran else 1

    @cache
    def inflate() -> Cube:
        with archive.open(member) as stream:
            _header(stream)
            if (size := math.prod(shape)) > MOST_LOADED:
                return unpack(stream, shape[::step], dtype)
            return np.frombuffer(stream.read(size * dtype.itemsize), dtype).reshape(shape[::step])

    return Variable(name, shape, inflate, is_fortran, is_numeric=dtype.kind in "biuf")
