"""A file for each band, as Landsat, Sentinel-2, drone cameras and filter wheels deliver."""

import logging
import re
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from pyg_hsi.data.cube import MAX_BANDS, Cube
from pyg_hsi.errors import InputError
from pyg_hsi.io.formats.registry import open_raster
from pyg_hsi.io.raster import Raster, Wanted, describe_shape, stack
from pyg_hsi.io.wavelengths import centres_in_names

logger = logging.getLogger(__name__)

_COLOURS = ("coastal", "blue", "green", "red", "rededge", "nir", "swir", "swir1", "swir2")
# What tells the bands apart in their files' names, the clearest first.
_BAND_NAMES = (
    r"(?P<band>\d+\.?\d*[ _]?(nm|um|cm-1|k?ev))(?![a-z])",
    r"(?<![a-z\d])(?P<band>(b|band)[ _-]?\d+a?)(_\d+m)?(?![a-z\d])",
    r"(?<![a-z])(?P<band>coastal|blue|green|red[ _-]?edge|red|nir|swir[12]?)(?![a-z])",
    r"(?P<band>\d+\.?\d*)(?=\D*$)",
)
_SELF_CONTAINED = (".mat", ".npz", ".h5", ".hdf5", ".he5", ".nc", ".nc4", ".nxs")


class Enlarged:
    """A coarser band on the finest one's grid, each of its pixels repeated."""

    def __init__(self, cube: Cube, shape: tuple[int, ...]) -> None:
        self.cube, self.shape, self.dtype = cube, (*shape, 1), cube.dtype

    def __getitem__(self, window: tuple[slice, ...]) -> np.ndarray:
        rows, columns = (
            np.arange(fine)[side] * coarse // fine
            for side, fine, coarse in zip(window[:2], self.shape, self.cube.shape)
        )
        values = self.cube[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        return values[rows - rows[0]][:, columns - columns[0]]


def band_files(paths: list[Path]) -> list[Path]:
    """Those of a folder's rasters that are bands: one each, under names that differ by band."""
    paths = [path for path in paths if path.suffix.lower() not in _SELF_CONTAINED]
    for pattern in _BAND_NAMES:
        families = defaultdict(list)
        for path in paths:
            if match := re.search(pattern, name := path.stem.lower()):
                rest = name[: match.start()], name[match.end() :], path.suffix.lower()
                # A name with a wavelength may number its band too.
                families[
                    re.sub(r"\d", "", str(rest)) if pattern == _BAND_NAMES[0] else rest
                ].append(path)
        several = sorted((files for files in families.values() if len(files) > 1), key=len)
        if not several:
            continue
        samples = [list(map(_one_band, files[:2])) for files in several]
        if not all(map(any, samples)):
            return []
        # Files that are merely numbered could be tiles of a mosaic, or several series of plots.
        is_one_series = len(several) == 1 and len(several[0]) > len(paths) / 2
        is_one_grid = len(set(map(_grid, samples[0]))) == 1
        if pattern == _BAND_NAMES[-1] and not (is_one_series and is_one_grid):
            return []
        return [path for files in several if len(files) == len(several[-1]) for path in files]
    return []


def open_band_files(paths: list[Path]) -> Raster:
    """Stack the files of :func:`band_files` in the order of their bands."""
    folder = paths[0].parent
    if len(paths) > MAX_BANDS:
        raise InputError(f"{folder} has {len(paths):,} bands; the limit is {MAX_BANDS:,}.")
    pattern = next(p for p in _BAND_NAMES if all(re.search(p, one.stem.lower()) for one in paths))
    named: dict[str, Path] = {}
    for path in paths:
        name = next(re.finditer(pattern, path.stem.lower()))["band"]
        if named.setdefault(name, path) != path:
            raise InputError(
                f"{folder} has two files for one band: {named[name].name} and {path.name}. "
                "Put each scene's bands in a folder of their own."
            )
    names = sorted(named, key=_band_order)
    layers = _on_one_grid([open_raster(named[name], Wanted("labels")) for name in names])
    logger.info("Stacked %d files of %s as bands.", len(layers), folder)
    axis = centres_in_names(names) if len(layers) == len(names) else None
    return replace(stack(layers), spectral_axis=axis)


def _one_band(path: Path) -> Raster | None:
    try:
        raster = open_raster(path, Wanted("labels"))
    except InputError:  # it holds a cube, or opening it later will say what is wrong
        return None
    return raster if raster.cube.shape[2] == 1 else None


def _band_order(name: str) -> tuple[float, str]:
    """B2 comes before B10, B8A between B8 and B9, and blue before red."""
    if (colour := re.sub("[ _-]", "", name)) in _COLOURS:
        return _COLOURS.index(colour), name
    return float(re.findall(r"\d+\.?\d*", name)[0]), name[-1]


def _grid(raster: Raster | None) -> object:
    return raster and (raster.cube.shape, raster.georeference)


def _on_one_grid(layers: list[Raster]) -> list[Raster]:
    """Enlarge coarser bands of the same extent, and leave out a lone finer one: the pan band."""
    finest = max(layers, key=lambda layer: layer.cube.shape)
    shapes = Counter(layer.cube.shape for layer in layers)
    if len(layers) > 3 and shapes[finest.cube.shape] == 1 and _is_panchromatic(finest, layers):
        logger.info("Left out %s, whose pixels are finer than the other bands'.", finest.path.name)
        return _on_one_grid([layer for layer in layers if layer is not finest])
    for layer in layers:
        is_coarser = layer.cube.shape[2] == 1 and layer.mask is None and _same_extent(layer, finest)
        if _grid(layer) != _grid(finest) and not is_coarser:
            raise InputError(
                f"{layer.path} ({describe_shape(layer.cube.shape)}) is not one band on the grid of "
                f"{finest.path.name} ({describe_shape(finest.cube.shape)}). Resample or remove one."
            )
    shape = finest.cube.shape[:2]
    return [
        replace(layer, cube=Enlarged(layer.cube, shape), georeference=finest.georeference)
        if layer.cube.shape[:2] != shape
        else layer
        for layer in layers
    ]


def _is_panchromatic(finest: Raster, layers: list[Raster]) -> bool:
    sizes = [abs(one.georeference.transform[0]) for one in (finest, *layers) if one.georeference]
    return len(sizes) > len(layers) and sizes[0] < sorted(sizes[1:])[1]


def _same_extent(first: Raster, second: Raster) -> bool:
    if not (first.georeference and second.georeference):
        return False
    span, other = (
        np.multiply(place.transform[:6], [*one.cube.shape[1::-1], 1] * 2)
        for one, place in ((first, first.georeference), (second, second.georeference))
    )
    return first.georeference.crs == second.georeference.crs and np.allclose(span, other, 1e-9)
