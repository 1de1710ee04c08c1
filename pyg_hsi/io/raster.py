"""What every reader returns: stored values by window, and what the file says about them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial, reduce
from pathlib import Path
from typing import Literal

import numpy as np

from pyg_hsi.data.classes import Colour
from pyg_hsi.data.cube import Cube
from pyg_hsi.data.scene import Georeference
from pyg_hsi.data.spectral_axis import SpectralAxis
from pyg_hsi.errors import InputError
from pyg_hsi.io.cubes import Mapped, Stacked, with_nan
from pyg_hsi.strings import one_line

MAX_PIXELS = 10**9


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
    spectral_axis: SpectralAxis | None = None
    nodata: float | None = None
    bad_bands: Sequence[int] = ()
    scale: float | np.ndarray = 1.0
    offset: float | np.ndarray = 0.0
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

    role: Literal["cube", "labels", "mask"] = "cube"
    key: str | None = None
    band_axis: int | None = None
    grid: tuple[int, ...] | None = None
    """The height and width, where another file has already shown them."""
    bands: int | None = None
    """The number of bands to expect, from a model or from a cube that this one goes with."""


def stack(layers: Sequence[Raster]) -> Raster:
    """One raster of one-band rasters that share a grid."""
    cubes, nodata = [layer.cube for layer in layers], layers[0].nodata
    if len({str(layer.nodata) for layer in layers}) > 1:
        cubes = [Mapped(one.cube, partial(with_nan, nodata=one.nodata)) for one in layers]
        nodata = None
    masks = [layer.mask for layer in layers if layer.mask is not None]
    return Raster(
        Stacked(cubes),
        tuple(dict.fromkeys(file for layer in layers for file in layer.files)),
        nodata=nodata,
        bad_bands=[number for number, layer in enumerate(layers) if len(layer.bad_bands)],
        scale=np.hstack([layer.scale for layer in layers]),
        offset=np.hstack([layer.offset for layer in layers]),
        georeference=layers[0].georeference,
        mask=reduce(np.logical_and, masks) if masks else None,
    )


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
        cause = one_line(error.__cause__ or error).rstrip(".") or type(error).__name__
        if isinstance(error, KeyError):
            cause = f"it lacks {cause}"
        raise InputError(
            f"Cannot read {path} as {kind}: {cause}. Check that the file is whole and of that kind."
        ) from error
