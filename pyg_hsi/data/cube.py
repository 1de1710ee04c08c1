"""The stored values behind a scene, and quick ways to take some of their bands."""

from itertools import pairwise
from typing import Literal, Protocol

import numpy as np
from numpy.typing import DTypeLike

from pyg_hsi.errors import InputError

MAX_BANDS = 10_000
_SHORTEST_RUN = 24  # of a pixel's bands, on average, that is quicker to copy than to index


class Cube(Protocol):
    """Stored values, ``[height, width, bands]``: an array, or a reader that is sliced like one.

    A reader whose file is stored in blocks also has ``chunks``, their rows and columns.
    """

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype: ...

    def __getitem__(self, window: tuple[slice, slice], /) -> np.ndarray: ...


def check_cube(cube: Cube, name: str) -> None:
    """Refuse what cannot be the values of a scene."""
    if len(cube.shape) != 3 or 0 in cube.shape:
        raise InputError(f"{name} has shape {cube.shape}; expected [height, width, bands].")
    if cube.dtype.kind not in "iuf":
        raise InputError(f"{name} holds {cube.dtype} values; expected integers or real numbers.")
    if cube.shape[2] > MAX_BANDS:
        raise InputError(
            f"{name} has {cube.shape[2]:,} bands; the limit is {MAX_BANDS:,}. "
            "Check that bands are the last axis."
        )


def take_bands(values: np.ndarray, bands: np.ndarray) -> np.ndarray:
    """``values[..., bands]``, as a view where the bands are consecutive."""
    if (np.diff(bands) == 1).all():
        return values[..., bands[0] : bands[-1] + 1]
    return copy_bands(values, bands, values.dtype, "K")


def copy_bands(
    values: np.ndarray, bands: np.ndarray, dtype: DTypeLike, order: Literal["C", "K"]
) -> np.ndarray:
    """``values[..., bands].astype(dtype, order)``, in one pass where that is quicker."""
    starts = [0, *(np.flatnonzero(np.diff(bands) != 1) + 1).tolist()]
    by_pixel = values.strides[-1] == values.itemsize
    if len(starts) > 1 + len(bands) // _SHORTEST_RUN and (by_pixel or order == "C"):
        taken = values.take(bands, axis=-1) if by_pixel else values[..., bands]
        return taken.astype(dtype, order, copy=False)
    out = np.empty_like(values, dtype, order, subok=False, shape=(*values.shape[:-1], len(bands)))
    for start, stop in pairwise([*starts, len(bands)]):
        out[..., start:stop] = values[..., bands[start] : bands[stop - 1] + 1]
    return out
