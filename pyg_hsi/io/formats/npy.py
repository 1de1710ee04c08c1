"""NumPy's ``.npy`` and ``.npz`` files. Nothing in them is ever unpickled."""

import struct
import zipfile
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy_format

from pyg_hsi.io.formats.raw import RawArray
from pyg_hsi.io.formats.variables import Variable, open_variables
from pyg_hsi.io.raster import Raster, Wanted, reading


def open_npy(path: Path, wanted: Wanted) -> Raster:
    with reading(path, "a NumPy array"), path.open("rb") as file:
        return open_variables(path, [_mapped(path, "one array", file, 0)], wanted)


def open_npz(path: Path, wanted: Wanted) -> Raster:
    with reading(path, "a NumPy archive"), zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        return open_variables(path, [_member(path, archive, one) for one in members], wanted)


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    is_first_version = npy_format.read_magic(file) == (1, 0)
    read = (
        npy_format.read_array_header_1_0 if is_first_version else npy_format.read_array_header_2_0
    )
    return read(file)


def _mapped(path: Path, name: str, file: IO[bytes], start: int) -> Variable:
    shape, is_fortran, dtype = _header(file)
    array = RawArray(path.absolute(), shape[:: -1 if is_fortran else 1], dtype, start + file.tell())

    def checked() -> RawArray:
        array.check_size()
        return array

    return Variable(name, shape, checked, is_fortran, is_numeric=dtype.kind in "biuf")


def _member(path: Path, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Variable:
    name = member.filename.removesuffix(".npy")
    with archive.open(member) as file:
        if member.compress_type == zipfile.ZIP_STORED:
            return _mapped(path, name, file, _data_start(path, member))
        shape, _, dtype = _header(file)
    return Variable(
        name, shape, partial(_inflate, archive, member), is_numeric=dtype.kind in "biuf"
    )


def _data_start(path: Path, member: zipfile.ZipInfo) -> int:
    """Where a member's bytes begin: after its local header, name and extra field."""
    local_header = struct.Struct("<26xHH")
    with path.open("rb") as file:
        file.seek(member.header_offset)
        lengths = local_header.unpack(file.read(local_header.size))
    return member.header_offset + local_header.size + sum(lengths)


def _inflate(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Any:
    with archive.open(member) as file:
        return npy_format.read_array(file, allow_pickle=False)
