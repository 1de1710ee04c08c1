"""Classic NetCDF. GDAL would take the last two axes for rows and columns, whatever their names."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import netcdf_file

from pyg_hsi.io.formats.netcdf_bands import gdal_bands, open_bands
from pyg_hsi.io.formats.variables import Variable, open_variables, plain_attributes
from pyg_hsi.io.raster import Raster, Wanted, reading

_SLAB_BYTES = 2**25


class ClassicArray:
    """A variable whose file is mapped anew for each slab, so that few pages stay resident."""

    def __init__(self, path: Path, name: str, shape: tuple[int, ...], dtype: np.dtype) -> None:
        self.path, self.name, self.shape, self.dtype = path, name, shape, dtype

    def __getitem__(self, index: tuple[slice, ...]) -> np.ndarray:
        spans = [range(size)[part] for part, size in zip(index, self.shape)]
        values = np.empty([len(span) for span in spans], self.dtype.newbyteorder("="))
        step = max(1, _SLAB_BYTES // (math.prod(self.shape[1:]) * self.dtype.itemsize))
        for at in range(0, len(values), step):
            slab = spans[0][at : at + step]
            part = (slice(slab.start, slab.stop, slab.step), *index[1:])
            with reading(self.path, "NetCDF"), netcdf_file(self.path) as file:
                values[at : at + step] = file.variables[self.name].data[part]
        return values


def open_netcdf3(path: Path, wanted: Wanted) -> Raster:
    with reading(path, "NetCDF"):
        with netcdf_file(path) as file:
            variables = [_describe(path, name, file.variables[name]) for name in file.variables]
        if bands := gdal_bands(variables):
            return open_bands(path, bands)
        return open_variables(path, variables, wanted)


def _describe(path: Path, name: str, stored: Any) -> Variable:
    dtype = stored.data.dtype
    return Variable(
        name,
        stored.shape,
        partial(ClassicArray, path.absolute(), name, stored.shape, dtype),
        dimensions=stored.dimensions,
        attributes=plain_attributes(stored._attributes),
        is_numeric=dtype.kind in "iuf",
    )
