"""Files of named arrays: which one is meant, which way it lies, and what the others add to it."""

import logging
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from pyg_hsi.data.cube import MAX_BANDS, Cube
from pyg_hsi.data.scene import Georeference
from pyg_hsi.errors import InputError
from pyg_hsi.io.crs import wkt
from pyg_hsi.io.cubes import Oriented
from pyg_hsi.io.raster import Raster, Wanted, describe_shape
from pyg_hsi.io.wavelengths import to_nanometres

logger = logging.getLogger(__name__)

_WAVELENGTHS = (
    r"(?!good_|bad_)(.*_)?(wave_?lengths?|wavelen|waves?|wls?|wvls?|wv|wav|lambdas?|"
    r"bands?|band_?cent(er|re)s?)(_?[nu]m)?"
)
_BAND_DIMENSION = r".*(band|wave|spectr|channel|lambda).*|wl|wvl"
_X_DIMENSION = r"x|lon|longitude|easting|columns?|cols?|samples?"
_Y_DIMENSION = r"y|lat|latitude|northing|rows?|lines?"
_NODATA = ("_fillvalue", "missing_value", "data_ignore_value", "nodata")

Attributes: TypeAlias = Mapping[str, Any]
"""Text, numbers or arrays by name, of whatever type the file chose."""


@dataclass(frozen=True, eq=False)
class Variable:
    """One array of a file, not yet read."""

    name: str
    shape: tuple[int, ...]
    """As the program that wrote it shows it."""
    open: Callable[[], Cube]
    """Gives the stored array, or a reader that is sliced like it."""
    is_reversed: bool = False
    """Whether the stored array has its axes in the opposite order, as MATLAB's and Fortran's do."""
    dimensions: Sequence[str] = ()
    attributes: Attributes = field(default_factory=dict)
    """By lower-case name."""
    is_numeric: bool = True

    @property
    def leaf(self) -> str:
        return re.split("[/.]", self.name)[-1]

    def axes(self, count: int) -> list[int]:
        """Its axes, less those of length 1 while there are more than ``count``."""
        axes = list(range(len(self.shape)))
        for axis in [axis for axis in axes if self.shape[axis] == 1]:
            if len(axes) > count:
                axes.remove(axis)
        return axes

    def values(self) -> np.ndarray:
        stored = self.open()
        values = np.array(stored[(slice(None),) * len(stored.shape)])
        return values.T if self.is_reversed else values


def open_variables(path: Path, variables: Sequence[Variable], wanted: Wanted) -> Raster:
    """The raster that ``wanted`` picks from a file's arrays."""
    chosen = _choose(path, variables, wanted)
    axes = chosen.axes(3 if wanted.role == "cube" else 2)
    wavelengths = _wavelength_lists(chosen, variables)
    if len(axes) == 3:
        band = _band_axis(path, chosen, axes, wanted, set(wavelengths))
        axes = [*(axis for axis in axes if axis != band), band]
    if _named(chosen, axes[0], _X_DIMENSION) and _named(chosen, axes[1], _Y_DIMENSION):
        axes[:2] = axes[1], axes[0]
    last = len(chosen.shape) - 1
    stored, attributes = chosen.open(), chosen.attributes
    dtype = stored.dtype
    nodata = next(
        (float(np.ravel(attributes[key])[0]) for key in _NODATA if key in attributes), None
    )
    # Classic NetCDF has no unsigned types, so it writes such values and their nodata as signed.
    if str(attributes.get("_unsigned")).lower() == "true" and dtype.kind == "i":
        dtype = np.dtype(f"u{dtype.itemsize}")
        if nodata is not None and np.iinfo(stored.dtype).min <= nodata < 0:
            nodata += 256**dtype.itemsize
    cube = Oriented(stored, [last - axis for axis in axes] if chosen.is_reversed else axes, dtype)
    flags = (v for v in variables if v.leaf.lower() in ("good_wavelengths", "bbl") and v.is_numeric)
    good = next((v.values() for v in flags if math.prod(v.shape) == cube.shape[2]), True)
    return Raster(
        cube[:, :] if isinstance(stored, np.ndarray) else cube,
        (path,),
        wavelengths=wavelengths.get(cube.shape[2]),
        nodata=nodata,
        bad_bands=np.flatnonzero(np.ravel(good) == 0).tolist(),
        scale=_scale(attributes),
        offset=np.ravel(attributes.get("add_offset", 0.0)).astype(float),
        georeference=_georeference(chosen, axes, {v.leaf: v for v in variables}),
    )


def _choose(path: Path, variables: Sequence[Variable], wanted: Wanted) -> Variable:
    """The array that the key names, or else the only one that could serve."""
    is_cube = wanted.role == "cube"
    rank, option = (3, "--key (key=)") if is_cube else (2, "--field (key=)")
    usable = [v for v in variables if v.is_numeric and 0 not in v.shape]
    found = [v for v in usable if len(v.axes(rank)) == rank]
    listing = ", ".join(f"{v.name} ({describe_shape(v.shape) or 1})" for v in variables[:30])
    holds = f"It holds {listing or 'no arrays'}{' and more' * (len(variables) > 30)}."
    if wanted.key is not None and path.suffix.lower() != ".npy":
        key = wanted.key.strip("/")
        found = [v for v in found if v.name == key] or [v for v in found if v.leaf == key]
        if not found:
            raise InputError(f"{path} has no {rank}-D array of numbers named {key!r}. {holds}")
    elif is_cube:
        found = [v for v in found if 1 not in v.shape[-3:]] or found
    else:
        found = [v for v in found if len(v.axes(1)) == 2] or found
        found = [v for v in found if tuple(v.shape[a] for a in v.axes(2)) == wanted.grid] or found
        if wanted.role == "mask":
            found = [v for v in found if "mask" in v.leaf.lower()] or found
    if not found:
        expected = "[height, width, bands]" if is_cube else "[height, width]"
        raise InputError(f"{path} holds no {wanted.role}: no {expected} array of numbers. {holds}")
    if len(found) > 1:
        choices = ", ".join(f"{v.name} ({describe_shape(v.shape)})" for v in found)
        remedy = "Save the mask alone" if wanted.role == "mask" else f"Choose one with {option}"
        raise InputError(
            f"{path} has several arrays that could be the {wanted.role}: {choices}. {remedy}."
        )
    return found[0]


def _wavelength_lists(cube: Variable, variables: Sequence[Variable]) -> dict[int, np.ndarray]:
    """The file's lists of wavelengths, in nm, by their length."""
    unit = cube.attributes.get("wavelength_units", "")
    lists = [(cube.attributes.get(key, ""), unit) for key in ("wavelength", "wavelengths")]
    for one in variables:
        is_list = one.is_numeric and len(one.axes(1)) == 1 and max(one.shape) <= MAX_BANDS
        if is_list and re.fullmatch(_WAVELENGTHS, one.leaf.lower()):
            lists.append((one.values(), one.attributes.get("units", unit)))
    found = (to_nanometres(v, str(u)) for v, u in lists[::-1] if np.asarray(v).dtype.kind in "iuf")
    return {len(centres): centres for centres in found if centres is not None}


def _band_axis(
    path: Path, cube: Variable, axes: list[int], wanted: Wanted, counts: set[int]
) -> int:
    if wanted.band_axis is not None:
        return axes[wanted.band_axis]

    def others(axis: int) -> list[int]:
        return [other for other in axes if other != axis]

    spatial = f"{_X_DIMENSION}|{_Y_DIMENSION}"
    evidence: dict[str, Callable[[int], bool]] = {
        "dimension names": lambda axis: (
            _named(cube, axis, _BAND_DIMENSION)
            or all(_named(cube, a, spatial) for a in others(axis))
        ),
        "labels' or mask's shape": lambda axis: (
            tuple(cube.shape[other] for other in others(axis)) == wanted.grid
        ),
        "number of wavelengths": lambda axis: cube.shape[axis] in counts,
    }
    for reason, fits in evidence.items():
        for place in (2, 0, 1):
            if fits(axes[place]):
                if place != 2:
                    logger.info("By the %s, the bands of %s are axis %d.", reason, path, place)
                return axes[place]
    return axes[2]


def _named(variable: Variable, axis: int, pattern: str) -> bool:
    names = variable.dimensions
    return len(names) == len(variable.shape) and bool(re.fullmatch(pattern, names[axis].lower()))


def _scale(attributes: Attributes) -> np.ndarray:
    factor = np.ravel(attributes.get("scale_factor", 1.0)).astype(float)
    # NetCDF multiplies by its scale factor. NEON, which also has this key, divides by it.
    return 1 / factor if "data_ignore_value" in attributes and (factor > 1).all() else factor


def _georeference(
    cube: Variable, axes: list[int], named: dict[str, Variable]
) -> Georeference | None:
    """The grid of evenly spaced NetCDF coordinates, which give pixel centres."""
    if not (_named(cube, axes[0], _Y_DIMENSION) and _named(cube, axes[1], _X_DIMENSION)):
        return None
    sides = []
    for axis in axes[:2]:
        coordinate = named.get(cube.dimensions[axis])
        if coordinate is None or coordinate.shape != (cube.shape[axis],) or cube.shape[axis] < 2:
            return None
        centres = coordinate.values().astype(float)
        even, step = np.linspace(centres[0], centres[-1], len(centres), retstep=True)
        if not step or not np.allclose(centres, even, 0, abs(step) / 4):
            return None
        sides.append((float(step), float(centres[0] - step / 2)))
    (height, top), (width, left) = sides
    mapping = named.get(str(cube.attributes.get("grid_mapping", "spatial_ref")))
    attributes = mapping.attributes if mapping else {}
    crs = attributes.get("crs_wkt") or attributes.get("spatial_ref")
    if crs is None and cube.dimensions[axes[0]].lower().startswith("lat"):
        crs = "EPSG:4326"
    if crs is None:
        # Coordinates that only count pixels place nothing.
        counted = height == width == 1 and max(abs(top), abs(left)) < 1
        return None if counted else Georeference((width, 0.0, left, 0.0, height, top))
    return Georeference((width, 0.0, left, 0.0, height, top), wkt(crs))


def plain_attributes(attributes: Attributes) -> Attributes:
    """Attributes by lower-case name, with their text as ``str``."""
    return {
        key.lower(): value.decode(errors="replace") if isinstance(value, bytes) else value
        for key, value in attributes.items()
    }
