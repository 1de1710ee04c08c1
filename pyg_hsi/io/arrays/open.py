"""Make a raster of one of a file's arrays, with what the others add to it."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pyg_hsi.data.coordinates import GOOD_FLAGS, Attributes
from pyg_hsi.data.cube import MAX_BANDS
from pyg_hsi.data.spectral_axis import SpectralAxis, spectral_axis, unit_of_list
from pyg_hsi.io.arrays.cf import decode, mark_missing, read_georeference
from pyg_hsi.io.arrays.choose import choose_axes, choose_variable
from pyg_hsi.io.arrays.flat import with_flat_cubes
from pyg_hsi.io.arrays.variables import Variable
from pyg_hsi.io.cubes import Oriented
from pyg_hsi.io.raster import Raster, Wanted, check_pixels


def open_variables(path: Path, variables: Sequence[Variable], wanted: Wanted) -> Raster:
    """The raster that ``wanted`` picks from a file's arrays."""
    chosen = choose_variable(path, with_flat_cubes(variables, wanted), wanted)
    band_lists = _band_lists(chosen, variables)
    axes = choose_axes(path, chosen, wanted, band_lists)
    check_pixels(path, [chosen.shape[axis] for axis in axes])
    stored, nodata = mark_missing(chosen.open(), chosen.attributes)
    cube = Oriented(stored, chosen.stored_axes(axes))
    return Raster(
        cube[:, :] if isinstance(stored, np.ndarray) else cube,
        (path, *chosen.files),
        spectral_axis=band_lists.get(cube.shape[2]),
        nodata=nodata,
        bad_bands=_bad_bands(chosen, variables, cube.shape[2]),
        scale=_scale(chosen.attributes),
        offset=np.ravel(chosen.attributes.get("add_offset", 0.0)).astype(float),
        georeference=read_georeference(chosen, axes, variables),
    )


def _band_lists(cube: Variable, variables: Sequence[Variable]) -> dict[int, SpectralAxis]:
    """The file's lists of band centres by their length. The cube's own come first."""
    attributes = {**cube.inherited, **cube.attributes}
    unit = str(attributes.get("wavelength_units", attributes.get("wavelengths_units", "")))
    found = [
        spectral_axis(values, implied or unit)
        for key, values in attributes.items()
        if (implied := unit_of_list(key)) is not None and np.size(values) > 1
    ]
    for one in sorted(variables, key=lambda one: one.leaf not in cube.dimensions):
        is_list = one.is_numeric and len(one.axes(1)) == 1 and max(one.shape) <= MAX_BANDS
        if is_list and (implied := unit_of_list(one.leaf)) is not None:
            its_unit = str(one.attributes.get("units", implied or unit))
            is_packed = one.attributes.keys() & {"scale_factor", "add_offset"}
            values = decode(one.values(), one.attributes) if is_packed else one.values()
            found.append(spectral_axis(values, its_unit))
    return {len(axis): axis for axis in reversed(found) if axis}


def _bad_bands(cube: Variable, variables: Sequence[Variable], count: int) -> list[int]:
    flags = [cube.attributes[key] for key in GOOD_FLAGS if key in cube.attributes] + [
        one.values()
        for one in variables
        if one.leaf.lower() in GOOD_FLAGS and one.is_numeric and math.prod(one.shape) == count
    ]
    good = next((flag for flag in flags if np.size(flag) == count), True)
    return np.flatnonzero(np.ravel(good) == 0).tolist()


def _scale(attributes: Attributes) -> np.ndarray:
    factor = np.ravel(attributes.get("scale_factor", 1.0)).astype(float)
    # NetCDF multiplies by its scale factor. NEON, which also has this key, divides by it.
    return 1 / factor if "data_ignore_value" in attributes and (factor > 1).all() else factor
