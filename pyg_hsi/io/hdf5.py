"""HDF5, and the formats built on it: NetCDF-4 and MATLAB 7.3."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from pyg_hsi.io.emit import is_emit, open_emit
from pyg_hsi.io.envi_georeference import read_georeference
from pyg_hsi.io.envi_header import Header
from pyg_hsi.io.netcdf_bands import gdal_bands, open_bands
from pyg_hsi.io.raster import Raster, Wanted, reading
from pyg_hsi.io.raw import RawArray
from pyg_hsi.io.variables import Variable, open_variables, plain_attributes

_BARE_DIMENSION = "This is a netCDF dimension but not a netCDF variable"
_REFERENCES = ("DIMENSION_LIST", "REFERENCE_LIST")


class ChunkedArray:
    """A dataset whose file is opened for each read."""

    def __init__(self, path: Path, dataset: h5py.Dataset) -> None:
        self.path, self.name = path, dataset.name
        self.shape, self.dtype, self.chunks = dataset.shape, dataset.dtype, dataset.chunks

    def __getitem__(self, index: tuple[slice, ...]) -> np.ndarray:
        with reading(self.path, "HDF5"), h5py.File(self.path) as file:
            return file[self.name][index]


def open_hdf5(path: Path, wanted: Wanted) -> Raster:
    with reading(path, "HDF5"), h5py.File(path) as file:
        names: list[str] = []
        file.visit(names.append)
        # MATLAB keeps the contents of cell arrays under "#refs#".
        items = [file[name] for name in names if not name.startswith("#")]
        variables = [_describe(path, item) for item in items if isinstance(item, h5py.Dataset)]
        variables = [v for v in variables if _BARE_DIMENSION not in str(v.attributes.get("name"))]
        if is_emit(variables):
            return open_emit(path, variables, _attributes(file), wanted)
        if bands := gdal_bands(variables):
            return open_bands(path, bands)
        raster = open_variables(path, variables, wanted)
        # NEON places its flight lines with a line of an ENVI header.
        for name in [name for name in names if name.endswith("/Map_Info")][:1]:
            line = np.ravel(file[name].asstr()[()])[0]
            raster = replace(
                raster, georeference=read_georeference(Header(path, {"map info": line}))
            )
        return raster


def _attributes(item: Any) -> dict[str, Any]:
    return plain_attributes({key: item.attrs[key] for key in item.attrs if key not in _REFERENCES})


def _describe(path: Path, dataset: h5py.Dataset) -> Variable:
    shared = {
        key: value for key, value in _attributes(dataset.parent).items() if "wavelength" in key
    }
    attributes = shared | _attributes(dataset)
    matlab_class, shape = attributes.get("matlab_class"), dataset.shape or ()
    is_matlab = matlab_class is not None or path.suffix.lower() == ".mat"
    order = -1 if is_matlab else 1
    return Variable(
        dataset.name.lstrip("/"),
        shape[::order],
        partial(_array, path.absolute(), dataset),
        is_reversed=is_matlab,
        dimensions=[_dimension_name(dimension) for dimension in dataset.dims][::order],
        attributes=attributes,
        is_numeric=dataset.dtype.kind in "biuf" and matlab_class != "char",
    )


def _dimension_name(dimension: Any) -> str:
    return dimension.label or (dimension[0].name.rpartition("/")[2] if len(dimension) else "")


def _array(path: Path, dataset: h5py.Dataset) -> RawArray | ChunkedArray:
    offset = dataset.id.get_offset() if dataset.id.get_storage_size() else None
    if offset is None or dataset.id.get_type() != h5py.h5t.py_create(dataset.dtype):
        return ChunkedArray(path, dataset)
    return RawArray(path, dataset.shape, dataset.dtype, offset)
