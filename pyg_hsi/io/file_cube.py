"""The values of an opened file, which never mix with a later version's and are decoded once."""

import math
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Literal

import numpy as np

from pyg_hsi.data.cube import Cube, chunks_of
from pyg_hsi.data.windows import cut
from pyg_hsi.errors import InputError
from pyg_hsi.progress import track

_BLOCK_VALUES = 2**23
_LARGE_BYTES = 2**25


class FileCube:
    """A cube that gives the values which its files held when they were opened, or an error.

    A scene is read several times over, and chunks are slow to decode. So a chunked cube is copied
    on first use: into memory if it fits in what is left of one shared budget, and else into a
    temporary file.
    """

    spare_bytes = 2**27

    def __init__(self, cube: Cube, files: Iterable[Path]) -> None:
        self.cube, self.shape, self.dtype = cube, cube.shape, cube.dtype
        self.chunks = chunks_of(cube)
        self._versions = file_versions(files)
        self._copy: Cube | None = None

    def __getitem__(self, window: tuple[slice, ...]) -> np.ndarray:
        if self._copy is None:
            with unchanged(self._versions):
                copy = self._decode() if self.chunks else None
                if copy is None:
                    return self.cube[window]
            self._copy, self.chunks = copy, None
        return self._copy[window]

    def _decode(self) -> Cube | None:
        size = _bytes(self)
        if size > FileCube.spare_bytes:
            return TemporaryCube(self.cube) if _belongs_on_disk(size) else None
        values = self.cube[:, :].view()
        values.flags.writeable = False
        _spend(size)
        weakref.finalize(self, _spend, -size)
        return values


class TemporaryCube:
    """A plain copy of a cube in a nameless file, which the system removes however we end."""

    def __init__(self, cube: Cube) -> None:
        self.shape, self.dtype = cube.shape, cube.dtype
        chunks = chunks_of(cube) or (1, *cube.shape[1:])
        # Bands that are stored apart stay apart, so that each is written in one stretch.
        self._is_by_band = _block_shape(self.shape, chunks)[2] < self.shape[2]
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._file.truncate(_bytes(self))
        sides = zip(self.shape, _block_shape(self.shape, chunks))
        blocks = list(product(*(cut(slice(0, size), step) for size, step in sides)))
        for block in track(blocks, "Decoding"):
            self._map("r+")[block] = cube[block]

    def __getitem__(self, window: tuple[slice, ...]) -> np.ndarray:
        return self._map("r")[window]

    def __reduce__(self) -> tuple[object, ...]:
        return np.asarray, (self[:, :],)

    def _map(self, mode: Literal["r", "r+"]) -> np.ndarray:
        """A new map each time, since the pages of a kept one would count as resident memory."""
        axes = (2, 0, 1) if self._is_by_band else (0, 1, 2)
        shape = tuple(self.shape[axis] for axis in axes)
        stored = np.asarray(np.memmap(self._file, self.dtype, mode, shape=shape))
        return stored.transpose(np.argsort(axes))


def hold(cube: Cube, files: Iterable[Path]) -> Cube:
    """What a scene keeps of a reader, or of an array that its format made us load whole."""
    if not isinstance(cube, np.ndarray):
        return FileCube(cube, files)
    is_large = cube.nbytes > 2**28 and _belongs_on_disk(cube.nbytes)
    return TemporaryCube(cube) if is_large else cube


def file_versions(files: Iterable[Path]) -> dict[Path, tuple[int, ...]]:
    """Each file's present version, but for the statistics and overviews that a GIS rewrites."""
    return {p.absolute(): _version(p) for p in files if p.suffix.lower() not in (".xml", ".ovr")}


@contextmanager
def unchanged(versions: dict[Path, tuple[int, ...]]) -> Iterator[None]:
    """Refuse what was read in the block if a file has changed, which also explains any error."""
    try:
        yield
    finally:
        for path, version in versions.items():
            if _version(path) != version:
                raise InputError(
                    f"{path} was changed, replaced or removed after it was opened. "
                    "Start again, and leave it as it is until the work is done."
                )


def _version(path: Path) -> tuple[int, ...]:
    """What differs once a file is written or replaced, even by a copy that keeps its date."""
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _block_shape(shape: tuple[int, ...], chunks: tuple[int, ...]) -> list[int]:
    """As many whole chunks as are worth reading at once."""
    sides = list(map(min, chunks, shape))
    for axis in (2, 1, 0):
        sides[axis] = min(shape[axis], sides[axis] * max(1, _BLOCK_VALUES // math.prod(sides)))
    return sides


def _belongs_on_disk(size: int) -> bool:
    """Thousands of small scenes must not each keep a file open, nor a huge one fill the disk."""
    return _LARGE_BYTES < size < shutil.disk_usage(tempfile.gettempdir()).free / 4


def _bytes(cube: Cube) -> int:
    return math.prod(cube.shape) * cube.dtype.itemsize


def _spend(size: int) -> None:
    FileCube.spare_bytes -= size
