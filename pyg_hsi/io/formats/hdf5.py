"""HDF5, and the formats built on it: NetCDF-4, NeXus and MATLAB 7.3."""

import posixpath
import re
from contextlib import suppress
from functools import partial
from pathlib import Path

import h5py
import numpy as np

from pyg_hsi.data.coordinates import Attributes
from pyg_hsi.errors import InputError
from pyg_hsi.io.arrays.variables import Variable, plain_attributes
from pyg_hsi.io.raster import Raster, Wanted, reading
from pyg_hsi.io.sensors.registry import open_product

_BARE_DIMENSION = "This is a netCDF dimension but not a netCDF variable"
_REFERENCES = ("DIMENSION_LIST", "REFERENCE_LIST")
_FILTERS = {307: "bzip2", 32001: "Blosc", 32004: "LZ4", 32008: "Bitshuffle", 32015: "Zstandard"}


class HDF5Array:
    """A dataset whose file is opened for each read."""

    def __init__(self, path: Path, name: str, dataset: h5py.Dataset) -> None:
        self.path, self.name = path, name
        self.shape, self.dtype, self.chunks = dataset.shape, dataset.dtype, dataset.chunks

    def __getitem__(self, index: tuple[slice, ...]) -> np.ndarray:
        with reading(self.path, "HDF5"), h5py.File(self.path) as file:
            _load_filters(self.path, file[self.name])
            return file[self.name][index]


def open_hdf5(path: Path, wanted: Wanted) -> Raster:
    with reading(path, "HDF5"), h5py.File(path) as file:
        names: list[str] = []
        file.visit_links(names.append)
        groups = {"": _attributes(file)}  # each with what it inherits
        datasets: dict[object, Variable] = {}
        # MATLAB keeps the contents of cell arrays under "#refs#".
        for name in (name for name in names if not name.startswith("#")):
            item, inherited = file.get(name), groups[posixpath.dirname(name)]
            if isinstance(item, h5py.Group):
                groups[name] = {**inherited, **_attributes(item)}
            elif isinstance(item, h5py.Dataset):
                variable = _describe(path, name, item, inherited)
                # NeXus links an array into several groups, of which one names its axes.
                key = item if item.ndim > 1 else name
                if key not in datasets or inherited.get("signal") == variable.leaf:
                    datasets[key] = variable
        variables = [
            one
            for one in datasets.values()
            if _BARE_DIMENSION not in str(one.attributes.get("name"))
        ]
        return open_product(path, variables, wanted)


def _attributes(item: h5py.HLObject) -> Attributes:
    """References to other objects are slow to read, so they stand as None."""
    stored = item.attrs
    return plain_attributes({key: None if key in _REFERENCES else stored[key] for key in stored})


def _describe(path: Path, name: str, dataset: h5py.Dataset, inherited: Attributes) -> Variable:
    own = _attributes(dataset)
    matlab_class, shape = own.get("matlab_class"), dataset.shape or ()
    is_matlab = matlab_class is not None or path.suffix.lower() == ".mat"
    order = -1 if is_matlab else 1
    if "dimension_list" in own or "dimension_labels" in own:
        dimensions = [d.label or (Path(d[0].name).name if len(d) else "") for d in dataset.dims]
    else:  # NeXus, whose older files join the names with colons
        dimensions = re.findall(r"[\w.]+", str(own.get("axes", inherited.get("axes", ""))))
    return Variable(
        name,
        shape[::order],
        partial(HDF5Array, path.absolute(), name, dataset),
        is_reversed=is_matlab,
        dimensions=dimensions[::order],
        attributes=own,
        inherited=inherited,
        is_numeric=dataset.dtype.kind in "biuf" and matlab_class not in ("char", "string"),
        files=_other_files(path, dataset),
    )


def _other_files(path: Path, dataset: h5py.Dataset) -> list[Path]:
    """Those that a link or a virtual dataset takes its values from."""
    holder = Path(dataset.file.filename)
    names = [source.file_name for source in dataset.virtual_sources()] if dataset.is_virtual else []
    files = [holder, *(holder.parent / name for name in names if name != ".")]
    return [file for file in dict.fromkeys(files) if file != path]


def _load_filters(path: Path, dataset: h5py.Dataset) -> None:
    """Make sure that the dataset's compression can be undone."""
    settings = dataset.id.get_create_plist()
    for code, _, _, name in map(settings.get_filter, range(settings.get_nfilters())):
        if not h5py.h5z.filter_avail(code):
            with suppress(ImportError):
                import hdf5plugin  # noqa: F401
        if not h5py.h5z.filter_avail(code):
            name = _FILTERS.get(code, name.decode(errors="replace") or "unnamed")
            raise InputError(
                f"{path} is compressed with HDF5's filter {code} ({name}), which h5py lacks. "
                "The usual ones come with: pip install hdf5plugin"
            )
