"""The stored values behind a scene, and how to read them a bounded piece at a time."""

import math
from typing import Protocol

import numpy as np

from pyg_hsi.data.windows import Window
from pyg_hsi.errors import InputError

MAX_BANDS = 10_000
_WINDOW_VALUES = 2**22
_MOST_VALUES = 2**25


class Cube(Protocol):
    """Stored values: an array, or a reader that is sliced like one.

    A reader whose file is stored in blocks also has ``chunks``, their size along each axis.
    """

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype: ...

    def __getitem__(self, window: tuple[slice, ...], /) -> np.ndarray: ...


def check_cube(cube: Cube, name: str) -> None:
    """Refuse what cannot be the values of a scene."""
    if len(cube.shape) != 3 or 0 in cube.shape:
        raise InputError(f"{name} has shape {cube.shape}; expected [height, width, bands].")
    check_values(cube, name)
    if cube.shape[2] > MAX_BANDS:
        raise InputError(
            f"{name} has {cube.shape[2]:,} bands; the limit is {MAX_BANDS:,}. "
            "Check that bands are the last axis."
        )


def check_values(cube: Cube, name: str) -> None:
    if cube.dtype.kind not in "iuf":
        raise InputError(f"{name} holds {cube.dtype} values; expected integers or real numbers.")


def chunks_of(cube: Cube) -> tuple[int, ...] | None:
    """The size of the blocks that a reader's file is stored in, if it has any."""
    return getattr(cube, "chunks", None)


def cube_windows(cube: Cube, area: Window) -> list[Window]:
    """Cover ``area`` with windows that follow the cube's blocks and are small enough to hold."""
    rows, columns = (chunks_of(cube) or (1, cube.shape[1]))[:2]
    # One block of every band may be too much to hold.
    rows = math.ceil(rows / math.ceil(rows * columns * cube.shape[2] / _MOST_VALUES))
    pixels = _WINDOW_VALUES // cube.shape[2]
    columns *= max(1, pixels // (rows * columns))
    rows *= max(1, pixels // (rows * min(columns, area.shape[1])))
    return area.tiles(rows, columns)


def gather(cube: Cube, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Stored values ``[pixels, bands]`` at the given pixels, reading only the windows with any."""
    stored = np.empty((len(rows), cube.shape[2]), cube.dtype)
    if not len(rows):
        return stored
    order = np.argsort(rows, kind="stable")
    sorted_rows = rows[order]
    for window in cube_windows(cube, _bounding_box(rows, columns)):
        first, last = np.searchsorted(sorted_rows, [window.top, window.rows.stop])
        at = order[first:last]
        at = at[(columns[at] >= window.left) & (columns[at] < window.columns.stop)]
        if len(at):
            box = _bounding_box(rows[at], columns[at])
            stored[at] = cube[box][rows[at] - box.top, columns[at] - box.left]
    return stored


def take_bands(values: np.ndarray, bands: np.ndarray) -> np.ndarray:
    """``values[..., bands]``, as a view where the bands are consecutive."""
    if (np.diff(bands) == 1).all():
        return values[..., bands[0] : bands[-1] + 1]
    return values[..., bands]


def _bounding_box(rows: np.ndarray, columns: np.ndarray) -> Window:
    return Window(*(slice(int(side.min()), int(side.max()) + 1) for side in (rows, columns)))
