"""What every reader returns: stored values by window, and what the file says about them."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from pyg_hsi.data.classes import Colour
from pyg_hsi.data.cube import Cube
from pyg_hsi.data.scene import Georeference
from pyg_hsi.errors import InputError

MAX_PIXELS = 10**9
_CHUNK_VALUES = 2**25


@dataclass(frozen=True)
class Legend:
    """Names and colours by class code."""

    names: dict[int, str] = field(default_factory=dict)
    colours: dict[int, Colour] = field(default_factory=dict)
    numbered_here: bool = False


@dataclass(frozen=True, eq=False)
class Raster:
    """An opened file, which may become a scene, labels or a mask. It holds no file handle."""

    cube: Cube
    files: tuple[Path, ...]
    wavelengths: np.ndarray | None = None
    nodata: float | None = None
    bad_bands: Sequence[int] = ()
    scale: Any = 1.0
    offset: Any = 0.0
    georeference: Georeference | None = None
    mask: np.ndarray | None = None
    """The file's own mask, true where it has data."""
    legend: Legend = field(default_factory=Legend)
    is_picture: bool = False
    """Whether it comes from a paint program, which may order a palette as it likes."""

    @property
    def path(self) -> Path:
        return self.files[0]


@dataclass(frozen=True)
class Wanted:
    """Which array to take from a file that may hold several, and how to turn it."""

    role: str = "cube"
    """``cube``, ``labels`` or ``mask``."""
    key: str | None = None
    band_axis: int | None = None
    grid: tuple[int, ...] | None = None
    """The height and width, where another file has already shown them."""


class Oriented:
    """An array with any order of axes, sliced as ``[rows, columns, bands]``.

    ``axes`` are the array's axes for rows, columns and, if it has them, bands. Any other axis has
    length 1.
    """

    def __init__(self, array: Any, axes: Sequence[int]) -> None:
        self.array, self.axes = array, tuple(axes)
        self.shape = (*(array.shape[axis] for axis in axes), 1)[:3]
        self.dtype = array.dtype.newbyteorder("=")
        self.chunks = None
        if chunks := getattr(array, "chunks", None):
            self.chunks = bounded_chunks(chunks[axes[0]], chunks[axes[1]], self.shape[2])
        elif axes[1] < axes[0]:
            self.chunks = bounded_chunks(self.shape[0], 1, self.shape[2])

    def __getitem__(self, window: tuple[slice, slice]) -> np.ndarray:
        index = [slice(None)] * len(self.array.shape)
        index[self.axes[0]], index[self.axes[1]] = window
        values = np.asarray(self.array[tuple(index)], self.dtype)
        values = np.moveaxis(values, self.axes, range(len(self.axes)))
        return values.reshape(*values.shape[:2], self.shape[2])


def bounded_chunks(rows: int, columns: int, bands: int) -> tuple[int, int]:
    """A file's block size, cut down where one block of every band would be too much to hold."""
    pieces = math.ceil(rows * columns * bands / _CHUNK_VALUES)
    return math.ceil(rows / max(pieces, 1)), columns


def gather(cube: Cube, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """``[pixels, bands]`` at the given pixels, reading only boxes of bounded size around them."""
    top, left = rows.min(), columns.min()
    height, width = int(rows.max() - top) + 1, int(columns.max() - left) + 1
    if height * width * cube.shape[2] <= _CHUNK_VALUES:
        return cube[top : top + height, left : left + width][rows - top, columns - left]
    first = rows < top + height // 2 if height > width else columns < left + width // 2
    values = np.empty((len(rows), cube.shape[2]), cube.dtype)
    for half in (first, ~first):
        values[half] = gather(cube, rows[half], columns[half])
    return values


def wkt(crs: str) -> str:
    """A coordinate system, given in any of the usual ways, as WKT."""
    from rasterio import Env
    from rasterio.crs import CRS

    with Env():  # outside one, GDAL prints its errors
        return CRS.from_string(crs).to_wkt()


def check_pixels(path: Path, shape: Sequence[int]) -> None:
    """Refuse a grid too large for the arrays, of a few bytes a pixel, that a scene keeps."""
    if shape[0] * shape[1] > MAX_PIXELS:
        raise InputError(
            f"{path} claims {describe_shape(shape[:2])} pixels; the limit is {MAX_PIXELS:,}. "
            "If that is its real size, cut it into several scenes."
        )


def describe_shape(shape: Sequence[int]) -> str:
    return " x ".join(map(str, shape))


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Report a library's failure on a file as the user's problem with that file."""
    try:
        yield
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    # On damaged bytes these libraries raise nearly every type, zlib's and struct's included.
    except Exception as error:
        cause = str(error.__cause__ or error).rstrip(".") or type(error).__name__
        if isinstance(error, KeyError):
            cause = f"it lacks {cause}"
        raise InputError(
            f"Cannot read {path} as {kind}: {cause}. Check that the file is whole and of that kind."
        ) from error
