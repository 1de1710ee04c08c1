"""MATLAB's unmixing scenes: a matrix of bands by pixels, beside ``nRow`` and ``nCol``."""

import math
import re
from collections.abc import Sequence
from functools import partial

import numpy as np

from pyg_hsi.io.arrays.variables import Variable
from pyg_hsi.io.cubes import Oriented
from pyg_hsi.io.raster import Wanted


class Folded:
    """A matrix of spectra as a cube. Its pixels run down the columns."""

    def __init__(self, matrix: Variable, shape: tuple[int, int, int]) -> None:
        axes = (1, 0) if matrix.shape[1] == shape[0] * shape[1] else (0, 1)
        self.spectra = Oriented(matrix.open(), matrix.stored_axes(axes))
        self.shape, self.dtype, self.chunks = shape, self.spectra.dtype, (shape[0], 1, shape[2])

    def __getitem__(self, window: tuple[slice, ...]) -> np.ndarray:
        rows, columns, bands = window
        height, width, count = self.shape
        first, last, step = columns.indices(width)
        values = self.spectra[first * height : last * height, :].reshape(-1, height, count)
        return values[::step, rows, bands].transpose(1, 0, 2)


def with_flat_cubes(variables: Sequence[Variable], wanted: Wanted) -> Sequence[Variable]:
    """The variables, with each matrix of spectra folded into a cube if no other cube is meant."""
    height, width = (_size(variables, name) for name in ("n_?rows?", "n_?col(umn)?s?"))
    has_cube = any(len(one.axes(2)) == 3 for one in variables)
    if wanted.role != "cube" or not (height and width) or (has_cube and not wanted.key):
        return variables
    flat = [
        v for v in variables if len(v.shape) == 2 and height * width in v.shape and v.is_numeric
    ]
    if not wanted.key:  # abundances and labels have a value for each pixel too
        flat = [one for one in flat if one.leaf in ("V", "Y")] or flat
    return [_folded(one, height, width) if one in flat else one for one in variables]


def _size(variables: Sequence[Variable], pattern: str) -> int | None:
    for one in variables:
        if re.fullmatch(pattern, one.leaf.lower()) and one.is_numeric and math.prod(one.shape) == 1:
            return int(one.values().item())
    return None


def _folded(matrix: Variable, height: int, width: int) -> Variable:
    shape = (height, width, math.prod(matrix.shape) // (height * width))
    return Variable(
        matrix.name, shape, partial(Folded, matrix, shape), dimensions=("y", "x", "band")
    )
