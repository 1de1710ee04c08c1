"""Classic NetCDF. GDAL would take the last two axes for rows and columns, whatever their names."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy.io import netcdf_file, netcdf_variable

from pyg_hsi.io.formats.raw import read_in_slabs
from pyg_hsi.io.formats.variables import Variable, plain_attributes
from pyg_hsi.io.raster import Raster, Wanted, reading
from pyg_hsi.io.sensors.registry import open_product


@dataclass(frozen=True)
class ClassicArray:
    """A variable whose file is opened for each read."""

    path: Path
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype

    def __getitem__(self, index: tuple[slice, ...]) -> np.ndarray:
        return read_in_slabs(self, self._copy, index)

    def _copy(self, index: tuple[slice, ...]) -> np.ndarray:
        with reading(self.path, "NetCDF"), netcdf_file(self.path) as file:
            return file.variables[self.name].data[index].copy()


def open_netcdf3(path: Path, wanted: Wanted) -> Raster:
    with reading(path, "NetCDF"):
        with netcdf_file(path) as file:
            variables = [_describe(path, name, file.variables[name]) for name in file.variables]
        return open_product(path, variables, {}, wanted)


def _describe(path: Path, name: str, stored: netcdf_variable) -> Variable:
    dtype = stored.data.dtype
    return Variable(
        name,
        stored.shape,
        partial(ClassicArray, path.absolute(), name, stored.shape, dtype),
        dimensions=stored.dimensions,
        attributes=plain_attributes({k: v for k, v in vars(stored).items() if k != "data"}),
        is_numeric=dtype.kind in "iuf",
    )
