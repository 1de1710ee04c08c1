"""Present an array that is stored in files as a cube."""

import math
import weakref
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from pyg_hsi.data.cube import Cube
from pyg_hsi.errors import InputError

_CHUNK_VALUES = 2**25


class Oriented:
    """An array with any order of axes, sliced as ``[rows, columns, bands]``.

    ``axes`` are the array's axes for rows, columns and, if it has them, bands. Any other axis has
    length 1. ``dtype`` is the type to take its values as, if that is not their own.
    """

    def __init__(self, array: Cube, axes: Sequence[int], dtype: np.dtype | None = None) -> None:
        self.array, self.axes = array, tuple(axes)
        self.shape = (*(array.shape[axis] for axis in axes), 1)[:3]
        self.dtype = (array.dtype if dtype is None else dtype).newbyteorder("=")
        self.chunks = None
        if chunks := getattr(array, "chunks", None):
            self.chunks = bounded_chunks(chunks[axes[0]], chunks[axes[1]], self.shape[2])
        elif axes[1] < axes[0]:
            self.chunks = bounded_chunks(self.shape[0], 1, self.shape[2])

    def __getitem__(self, window: tuple[slice, ...]) -> np.ndarray:
        index = [slice(None)] * len(self.array.shape)
        index[self.axes[0]], index[self.axes[1]] = window
        values = np.asarray(self.array[tuple(index)], self.dtype)
        values = values.transpose(*self.axes, *set(range(values.ndim)) - set(self.axes))
        return values.reshape(*values.shape[:2], self.shape[2])


class FileCube:
    """A cube that gives the values which its files held when they were opened, or an error.

    A scene is read several times over, so one that is stored in blocks, which are slow to decode,
    stays in memory if it fits in what is left of one shared budget.
    """

    spare_bytes = 2**27

    def __init__(self, cube: Cube, files: Iterable[Path]) -> None:
        self.cube, self.shape, self.dtype = cube, cube.shape, cube.dtype
        self.chunks = getattr(cube, "chunks", None)
        self._versions = file_versions(files)
        self._values: np.ndarray | None = None

    def __getitem__(self, window: tuple[slice, ...]) -> np.ndarray:
        size = math.prod(self.shape) * self.dtype.itemsize
        if self._values is None and self.chunks and size <= FileCube.spare_bytes:
            values = self._read(np.s_[:, :]).view()
            values.flags.writeable = False
            self._values = values
            _spend(size)
            weakref.finalize(self, _spend, -size)
        return self._read(window) if self._values is None else self._values[window]

    def _read(self, window: tuple[slice, ...]) -> np.ndarray:
        try:
            return self.cube[window]
        finally:  # a change also explains whatever the reader raised
            check_unchanged(self._versions)


def file_versions(files: Iterable[Path]) -> dict[Path, tuple[int, ...]]:
    """Each file's present version, but for the statistics and overviews that a GIS rewrites."""
    return {p.absolute(): _version(p) for p in files if p.suffix.lower() not in (".xml", ".ovr")}


def check_unchanged(versions: dict[Path, tuple[int, ...]]) -> None:
    for path, version in versions.items():
        if _version(path) != version:
            raise InputError(
                f"{path} was changed, replaced or removed after it was opened. "
                "Start again, and leave it as it is until the work is done."
            )


def _spend(size: int) -> None:
    FileCube.spare_bytes -= size


def bounded_chunks(rows: int, columns: int, bands: int) -> tuple[int, int]:
    """A file's block size, cut down where one block of every band would be too much to hold."""
    pieces = math.ceil(rows * columns * bands / _CHUNK_VALUES)
    return math.ceil(rows / max(pieces, 1)), columns


def _version(path: Path) -> tuple[int, ...]:
    """What differs once a file is written or replaced, even by a copy that keeps its date."""
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
