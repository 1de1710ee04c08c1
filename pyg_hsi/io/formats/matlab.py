"""MATLAB files up to version 7. Version 7.3 is HDF5."""

import math
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
import scipy.io
import scipy.sparse
from scipy.io.matlab import MatlabOpaque, matfile_version

from pyg_hsi.io.arrays.open import open_variables
from pyg_hsi.io.arrays.variables import Variable
from pyg_hsi.io.file_cube import MOST_LOADED
from pyg_hsi.io.formats.matlab_large import open_large
from pyg_hsi.io.raster import Raster, Wanted, reading


def open_matlab(path: Path, wanted: Wanted) -> Raster:
    with reading(path, "a MATLAB file"), path.open("rb") as file:
        return open_variables(path, list(_variables(path, file)), wanted)


def _variables(path: Path, file: BinaryIO) -> Iterator[Variable]:
    try:
        listed = scipy.io.whosmat(file)
    except TypeError:  # SciPy cannot list a file that holds an object, such as a string
        for name, value in scipy.io.loadmat(file, spmatrix=False).items():
            if not name.startswith("__") and not isinstance(value, MatlabOpaque):
                yield from _fields(name, value)
        return
    is_version_5 = matfile_version(file)[0] == 1
    for place, (name, shape, kind) in enumerate(listed):
        is_numeric = kind in ("double", "single", "logical") or "int" in kind
        if kind == "struct":
            yield from _fields(name, _load(file, name))
        elif is_version_5 and is_numeric and kind != "logical" and math.prod(shape) > MOST_LOADED:
            yield Variable(name, shape, cache(partial(open_large, path, place, shape)), True)
        else:
            yield Variable(name, shape, cache(partial(_load, file, name)), is_numeric=is_numeric)


def _fields(name: str, value: object) -> Iterator[Variable]:
    if not isinstance(value, np.ndarray):
        return
    if value.dtype.names and value.size == 1:
        for key in value.dtype.names:
            yield from _fields(f"{name}.{key}", value[key].item())
    else:
        yield Variable(name, value.shape, lambda: value, is_numeric=value.dtype.kind in "biuf")


def _load(file: BinaryIO, name: str) -> np.ndarray:
    value = scipy.io.loadmat(file, variable_names=[name], spmatrix=False)[name]
    return value.toarray() if scipy.sparse.issparse(value) else value
