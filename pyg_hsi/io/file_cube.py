"""The values of an opened file, which never mix with a later version's and are decoded once."""

import math
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import IO, Literal

import numpy as np

from pyg_hsi.data.cube import Cube, chunks_of
from pyg_hsi.data.windows import cut
from pyg_hsi.errors import InputError
from pyg_hsi.progress import track

_BLOCK_VALUES = 2**23
_LARGE_BYTES = 2**25
MOST_LOADED = 2**25
"""The values of an array that a library may load whole."""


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
            return copy_to_disk(self.cube) if _belongs_on_disk(size) else None
        values = self.cube[:, :].view()
        values.flags.writeable = False
        _spend(size)
        weakref.finalize(self, _spend, -size)
        return values


class TemporaryArray:
    """An array in a nameless file, which the system removes however we end.

    ``axes`` are its axes in the order in which they are stored.
    """

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype, axes: Sequence[int]) -> None:
        self.shape, self.dtype, self.axes = shape, dtype, axes
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self.file.close)

    def __getitem__(self, window: tuple[slice, ...]) -> np.ndarray:
        return self.map("r")[window]

    def __reduce__(self) -> tuple[object, ...]:
        return np.asarray, (self.map("r"),)

    def map(self, mode: Literal["r", "r+"]) -> np.ndarray:
        """A new map each time, since the pages of a kept one would count as resident memory."""
        shape = tuple(self.shape[axis] for axis in self.axes)
        stored = np.asarray(np.memmap(self.file, self.dtype, mode, shape=shape))
        return stored.transpose(np.argsort(self.axes).tolist())


def copy_to_disk(cube: Cube) -> TemporaryArray:
    """A plain copy of a cube, made a few of its chunks at a time."""
    steps = _block_shape(cube.shape, chunks_of(cube) or (1, *cube.shape[1:]))
    # Bands that are stored apart stay apart, so that each is written in one stretch.
    axes = (2, 0, 1) if steps[2] < cube.shape[2] else (0, 1, 2)
    copy = TemporaryArray(cube.shape, cube.dtype, axes)
    copy.file.truncate(_bytes(copy))
    blocks = list(product(*(cut(slice(0, size), step) for size, step in zip(cube.shape, steps))))
    for block in track(blocks, "Decoding"):
        copy.map("r+")[block] = cube[block].copy("K")  # a compact block is far quicker to turn
    return copy


def unpack(stream: IO[bytes], shape: tuple[int, ...], dtype: np.dtype) -> TemporaryArray:
    """The C-ordered array that is the rest of a stream, which can only be read from end to end."""
    array = TemporaryArray(shape, dtype, range(len(shape)))
    if _bytes(array) > shutil.disk_usage(tempfile.gettempdir()).free:
        raise OSError(f"{tempfile.gettempdir()} has no room for its {_bytes(array):,} bytes")
    shutil.copyfileobj(stream, array.file, 2**20)
    array.file.flush()
    if array.file.tell() < _bytes(array):
        raise EOFError("it ends too soon")
    return array


def hold(cube: Cube, files: Iterable[Path]) -> Cube:
    """What a scene keeps of a reader, or of an array that its format made us load whole."""
    if not isinstance(cube, np.ndarray):
        return FileCube(cube, files)
    is_large = cube.nbytes > 2**28 and _belongs_on_disk(cube.nbytes)
    return copy_to_disk(cube) if is_large else cube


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
