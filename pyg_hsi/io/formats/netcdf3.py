"""Classic NetCDF. GDAL would take the last two axes for rows and columns, whatever their names."""

from pathlib import Path

from scipy.io import netcdf_file, netcdf_variable

from pyg_hsi.errors import InputError
from pyg_hsi.io.arrays.variables import Variable, plain_attributes
from pyg_hsi.io.formats.raw import RawArray
from pyg_hsi.io.raster import Raster, Wanted, reading
from pyg_hsi.io.sensors.registry import open_product


def open_netcdf3(path: Path, wanted: Wanted) -> Raster:
    with reading(path, "NetCDF"):
        with netcdf_file(path) as file:
            variables = [_describe(path, name, file.variables[name]) for name in file.variables]
        return open_product(path, variables, wanted)


def refuse_cdf5(path: Path, wanted: Wanted) -> Raster:
    raise InputError(
        f"{path} is in NetCDF's 64-bit data format (CDF-5), which is not read. Convert it to "
        f"NetCDF-4 with: nccopy -k nc4 {path.name} converted.nc"
    )


def _describe(path: Path, name: str, stored: netcdf_variable) -> Variable:
    # SciPy's arrays are views of one map of the whole file, which shows where each one lies.
    data = stored.data
    offset = data.ctypes.data - data.base.ctypes.data
    gap = data.strides[0] - data[:1].nbytes if stored.isrec else 0
    array = RawArray(path.absolute(), stored.shape, data.dtype, offset, gap)
    return Variable(
        name,
        stored.shape,
        lambda: array,
        dimensions=stored.dimensions,
        attributes=plain_attributes({k: v for k, v in vars(stored).items() if k != "data"}),
        is_numeric=array.dtype.kind in "iuf",
    )
