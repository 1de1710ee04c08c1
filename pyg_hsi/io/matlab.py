"""MATLAB files up to version 7, which can only be read whole. Version 7.3 is HDF5."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io

from pyg_hsi.io.raster import Raster, Wanted, reading
from pyg_hsi.io.variables import Variable, open_variables


def open_matlab(path: Path, wanted: Wanted) -> Raster:
    with reading(path, "a MATLAB file"):
        return open_variables(path, list(_variables(path)), wanted)


def _variables(path: Path) -> Iterator[Variable]:
    for name, shape, kind in scipy.io.whosmat(path):
        if kind == "struct":
            yield from _fields(name, _load(path, name))
        else:
            is_numeric = kind in ("double", "single", "logical") or "int" in kind
            yield Variable(name, shape, partial(_load, path, name), is_numeric=is_numeric)


def _fields(name: str, value: Any) -> Iterator[Variable]:
    if not isinstance(value, np.ndarray):
        return
    if value.dtype.names and value.size == 1:
        for key in value.dtype.names:
            yield from _fields(f"{name}.{key}", value[key].item())
    else:
        yield Variable(name, value.shape, lambda: value, is_numeric=value.dtype.kind in "biuf")


def _load(path: Path, name: str) -> np.ndarray:
    return scipy.io.loadmat(path, variable_names=[name])[name]
