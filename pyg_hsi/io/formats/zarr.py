"""Zarr stores of version 2 and 3, whether xarray wrote them or not."""

import base64
import posixpath
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import zarr

from pyg_hsi.data.coordinates import Attributes
from pyg_hsi.errors import InputError
from pyg_hsi.io.arrays.variables import Variable, plain_attributes
from pyg_hsi.io.formats.registry import ZARR_METADATA, is_zarr
from pyg_hsi.io.raster import Raster, Wanted, reading
from pyg_hsi.io.sensors.registry import open_product
from pyg_hsi.io.text import check_size

MAX_METADATA_BYTES = 2**24


class ZarrArray:
    """An array whose damaged chunks are reported with the store's name."""

    def __init__(self, path: Path, array: zarr.Array) -> None:
        self.path, self.array = path, array
        self.shape, self.dtype, self.chunks = array.shape, array.dtype, array.shards or array.chunks

    def __getitem__(self, index: tuple[slice, ...]) -> np.ndarray:
        with reading(self.path, "Zarr"):
            return np.asarray(self.array[index])


def open_zarr(path: Path, wanted: Wanted) -> Raster:
    if is_zarr(path.parent) and path.name and not wanted.key and _is_array(path):
        return open_zarr(path.parent, replace(wanted, key=path.name))  # with its coordinates
    # The library warns of every file in the folder that is not its own.
    with reading(path, "Zarr"), warnings.catch_warnings(action="ignore", category=UserWarning):
        metadata = _metadata_files(path)
        for file in metadata:
            check_size(file, MAX_METADATA_BYTES, "Zarr's metadata")
        root = zarr.open(path.absolute(), mode="r")
        if isinstance(root, zarr.Array):
            variables = [_describe(path, path.stem, root, {})]
        else:
            nodes = {"": root} | dict(root.members(max_depth=None))
            variables = [
                _describe(path, name, node, {**root.attrs, **nodes[posixpath.dirname(name)].attrs})
                for name, node in sorted(nodes.items())
                if isinstance(node, zarr.Array)
            ]
        return replace(open_product(path, variables, wanted), files=(path, *metadata))


def _is_array(folder: Path) -> bool:
    return (folder / ".zarray").exists() or (folder / "c" / "0").exists()


def _metadata_files(folder: Path) -> list[Path]:
    """Those of a group or an array and of all below it, found without listing any chunks."""
    files = [folder / name for name in ZARR_METADATA if (folder / name).is_file()]
    if not files or _is_array(folder):
        return files
    return files + [
        file for one in folder.iterdir() if one.is_dir() for file in _metadata_files(one)
    ]


def _describe(path: Path, name: str, array: zarr.Array, inherited: Attributes) -> Variable:
    attributes = dict(plain_attributes(dict(array.attrs)))
    dimensions = getattr(array.metadata, "dimension_names", None) or ()
    # xarray keeps the names and the fill value in other places in each version.
    if "_array_dimensions" in attributes:
        dimensions = attributes["_array_dimensions"]
        if array.fill_value is not None and array.metadata.zarr_format == 2:
            attributes["_fillvalue"] = array.fill_value
    elif isinstance(fill := attributes.get("_fillvalue"), str) and array.dtype.kind == "f":
        attributes["_fillvalue"] = np.frombuffer(base64.b64decode(fill), "<f8")[0]
    return Variable(
        name,
        array.shape,
        partial(_open_array, path, array),
        dimensions=[str(dimension) for dimension in dimensions],
        attributes=attributes,
        inherited=plain_attributes(inherited),
        is_numeric=array.dtype.kind in "biuf",
    )


def _open_array(path: Path, array: zarr.Array) -> ZarrArray:
    if "pickle" in str([*array.filters, *array.compressors]).lower():
        raise InputError(
            f"{path} holds pickled values, which could run code. Save it without them."
        )
    return ZarrArray(path, array)
