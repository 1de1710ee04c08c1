"""The CF conventions of NetCDF and Zarr, decoded by xarray and pyproj."""

import warnings
from collections.abc import Sequence
from functools import partial

import numpy as np

from pyg_hsi.data.coordinates import (
    Attributes,
    Georeference,
    direction,
    grid_georeference,
    grid_mapping_name,
)
from pyg_hsi.data.cube import Cube
from pyg_hsi.io.arrays.variables import Variable
from pyg_hsi.io.cubes import Mapped

_MISSING = ("_FillValue", "missing_value", "_Unsigned")
_PACKING = ("scale_factor", "add_offset")
_FILLS = ("_fillvalue", "missing_value", "data_ignore_value", "nodata")


def decode(values: np.ndarray, attributes: Attributes, keys: Sequence[str] = ()) -> np.ndarray:
    """The values that stored ones stand for, by the attributes in ``keys`` or else by all."""
    used = {
        k: attributes[k.lower()] for k in keys or _MISSING + _PACKING if k.lower() in attributes
    }
    if not used:
        return values
    import xarray

    stored = xarray.Dataset({"values": xarray.DataArray(values, attrs=used)})
    with warnings.catch_warnings(action="ignore", category=xarray.SerializationWarning):
        return xarray.decode_cf(stored)["values"].values


def mark_missing(stored: Cube, attributes: Attributes) -> tuple[Cube, float | None]:
    """The array and its nodata value, if one is enough. Otherwise NaN marks what is missing.

    Packed values stay packed, since a scene applies its scale and offset itself.
    """
    fills = np.unique([float(v) for key in _FILLS for v in np.ravel(attributes.get(key, []))])
    limits = _valid_range(attributes, stored.dtype)
    if len(fills) > 1 or "_unsigned" in attributes or np.isfinite(limits).any():
        kept = {
            key.lower(): attributes[key.lower()] for key in _MISSING if key.lower() in attributes
        }
        return Mapped(stored, partial(_masked, kept, limits)), None
    return stored, float(fills[0]) if len(fills) else None


def _masked(attributes: Attributes, limits: np.ndarray, stored: np.ndarray) -> np.ndarray:
    values = decode(stored, attributes, _MISSING)
    if np.isinf(limits).all():
        return values
    # xarray leaves the valid range to its caller.
    low, high = limits.tolist()
    return np.where((values < low) | (values > high), np.float32("nan"), values)


def _valid_range(attributes: Attributes, dtype: np.dtype) -> np.ndarray:
    """The lowest and highest stored values that are data."""
    sides = attributes.get("valid_min", -np.inf), attributes.get("valid_max", np.inf)
    given = attributes.get("valid_range", sides)
    limits = np.array(given, float)
    if dtype.kind in "iu":
        scale, offset = attributes.get("scale_factor", 1), attributes.get("add_offset", 0)
        if str(attributes.get("_unsigned")).lower() == "true":
            limits[np.isfinite(limits) & (limits < 0)] += 256**dtype.itemsize
        # Against the conventions, some files give a packed array's range in unpacked values.
        is_real = any(isinstance(side, float | np.floating) and np.isfinite(side) for side in given)
        if is_real and np.size(scale) == 1 and limits[1] <= np.iinfo(dtype).max * scale + offset:
            limits = np.sort((limits - offset) / scale).round()
    return limits


def read_georeference(
    cube: Variable, axes: Sequence[int], variables: Sequence[Variable]
) -> Georeference | None:
    """The place that the coordinates and the grid mapping give to a variable's rows and columns."""
    dimensions, shape = cube.names(axes[:2]), [cube.shape[axis] for axis in axes[:2]]
    if list(map(direction, dimensions)) != ["y", "x"]:
        return None
    import xarray

    group = cube.name.removesuffix(cube.leaf)
    named = {v.leaf: v for v in sorted(variables, key=lambda v: v.name == group + v.leaf)}
    coordinates = {
        name: xarray.Variable(name, decode(one.values(), one.attributes), one.attributes)
        for name, size in zip(dimensions, shape)
        if (one := named.get(name)) and one.shape == (size,) and one.is_numeric
    }
    if mapping := named.get(grid_mapping_name(cube.attributes)):
        coordinates["spatial_ref"] = xarray.Variable((), 0, mapping.attributes)
    return grid_georeference(xarray.DataArray(np.broadcast_to(0, shape), coordinates, dimensions))
