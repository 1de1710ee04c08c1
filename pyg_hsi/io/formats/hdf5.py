"""HDF5, and the formats built on it: NetCDF-4 and MATLAB 7.3."""

from functools import cache, partial
from pathlib import Path

import h5py
import numpy as np

from pyg_hsi.io.formats.variables import Attributes, Variable, plain_attributes
from pyg_hsi.io.raster import Raster, Wanted, reading
from pyg_hsi.io.sensors.registry import open_product

_BARE_DIMENSION = "This is a netCDF dimension but not a netCDF variable"
_REFERENCES = ("DIMENSION_LIST", "REFERENCE_LIST")


class HDF5Array:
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
        items = {"": file} | {name: file[name] for name in names if not name.startswith("#")}
        attributes = cache(lambda name: _attributes(items[name]))
        variables = [
            _describe(path, name, item, attributes(name), attributes(name.rpartition("/")[0]))
            for name, item in items.items()
            if isinstance(item, h5py.Dataset)
            and _BARE_DIMENSION not in str(attributes(name).get("name"))
        ]
        return open_product(path, variables, attributes(""), wanted)


def _attributes(item: h5py.HLObject) -> Attributes:
    """References to other objects are slow to read, so they stand as None."""
    stored = item.attrs
    return plain_attributes({key: None if key in _REFERENCES else stored[key] for key in stored})


def _describe(
    path: Path, name: str, dataset: h5py.Dataset, own: Attributes, parents: Attributes
) -> Variable:
    attributes = {key: value for key, value in parents.items() if "wavelength" in key} | dict(own)
    matlab_class, shape = own.get("matlab_class"), dataset.shape or ()
    is_matlab = matlab_class is not None or path.suffix.lower() == ".mat"
    order = -1 if is_matlab else 1
    dimensions = [""] * len(shape)
    if "dimension_list" in own or "dimension_labels" in own:
        dimensions = [d.label or (Path(d[0].name).name if len(d) else "") for d in dataset.dims]
    return Variable(
        name,
        shape[::order],
        partial(HDF5Array, path.absolute(), dataset),
        is_reversed=is_matlab,
        dimensions=dimensions[::order],
        attributes=attributes,
        is_numeric=dataset.dtype.kind in "biuf" and matlab_class != "char",
    )
