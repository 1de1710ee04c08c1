"""Which of a file's arrays is meant, and which way it lies."""

import logging
from collections.abc import Collection, Sequence
from pathlib import Path

from pyg_hsi.data.coordinates import direction, named_band_axes
from pyg_hsi.data.cube import MAX_BANDS, check_values
from pyg_hsi.errors import InputError
from pyg_hsi.io.arrays.band_axis import band_axis_by_values
from pyg_hsi.io.arrays.variables import Variable
from pyg_hsi.io.cubes import Oriented
from pyg_hsi.io.raster import Wanted, describe_shape

logger = logging.getLogger(__name__)


def choose_variable(path: Path, variables: Sequence[Variable], wanted: Wanted) -> Variable:
    """The array that the key names, or else the only one that could serve."""
    is_cube = wanted.role == "cube"
    rank, option = (3, "--key (key=)") if is_cube else (2, "--field (key=)")
    usable = [v for v in variables if v.is_numeric and 0 not in v.shape]
    found = [v for v in usable if len(v.axes(rank)) == rank]
    listing = ", ".join(f"{v.name} ({describe_shape(v.shape) or 1})" for v in variables[:30])
    holds = f"It holds {listing or 'no arrays'}{' and more' * (len(variables) > 30)}."
    if wanted.key is not None:
        key = wanted.key.strip("/")
        found = [v for v in found if v.name == key] or [v for v in found if v.leaf == key]
        if not found:
            raise InputError(f"{path} has no {rank}-D array of numbers named {key!r}. {holds}")
    elif is_cube:
        found = [v for v in found if 1 not in v.shape[-3:]] or found
        found = [v for v in found if v.inherited.get("signal") == v.leaf] or found  # NeXus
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


def choose_axes(
    path: Path, variable: Variable, wanted: Wanted, band_counts: Collection[int]
) -> list[int]:
    """The variable's axes for rows, columns and, in a cube, bands."""
    axes = variable.axes(3 if wanted.role == "cube" else 2)
    if len(axes) == 3:
        axes.append(axes.pop(_band_axis(path, variable, wanted, band_counts)))
    if list(map(direction, variable.names(axes[:2]))) == ["x", "y"]:
        axes[:2] = axes[1], axes[0]
    return axes


def _band_axis(path: Path, variable: Variable, wanted: Wanted, band_counts: Collection[int]) -> int:
    if wanted.band_axis is not None:
        return wanted.band_axis
    axes = variable.axes(3)
    shape = [variable.shape[axis] for axis in axes]
    evidence = {
        "dimension names": named_band_axes(variable.names(axes)),
        "labels' or mask's shape": [
            axis for axis in range(3) if (*shape[:axis], *shape[axis + 1 :]) == wanted.grid
        ],
        "number of wavelengths": [axis for axis in range(3) if shape[axis] in band_counts],
        "number of bands expected": [axis for axis in range(3) if shape[axis] == wanted.bands],
        # One band, or one spectrum.
        "shape": [2] if shape[2] == 1 or shape[:2] == [1, 1] else [],
        "limit on bands": [axis for axis in range(3) if shape[axis] <= MAX_BANDS],
    }
    possible = [0, 1, 2]
    for reason, fitting in evidence.items():
        possible = [axis for axis in possible if axis in fitting] or possible
        if len(possible) == 1:
            return _announced(path, possible[0], reason)
    array = Oriented(variable.open(), variable.stored_axes(axes))
    check_values(array, str(path))
    axis = band_axis_by_values(array)
    if axis is not None and axis in possible:
        return _announced(path, axis, "values")
    if variable.usual_band_axis is not None:
        return variable.usual_band_axis
    raise InputError(
        f"{path} holds {describe_shape(shape)} values, and nothing shows which axis has the bands. "
        "Say so with --band-axis (band_axis=): 0 if they come first, 2 if last."
    )


def _announced(path: Path, axis: int, reason: str) -> int:
    if axis != 2:
        logger.info("By the %s, the bands of %s are axis %d.", reason, path, axis)
    return axis
