"""White and dark references, which turn a lab camera's counts into reflectance."""

import logging
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from pyg_hsi.data.cube import Cube, chunks_of, cube_windows
from pyg_hsi.data.windows import Window
from pyg_hsi.errors import InputError
from pyg_hsi.io.cubes import with_nan
from pyg_hsi.io.raster import Raster

logger = logging.getLogger(__name__)


class Reflectance:
    """``(counts - dark) / (white - dark)``, for references of ``[columns, bands]``.

    It is NaN where the counts have no data, and in a column or a band that is mostly dead.
    """

    def __init__(
        self, counts: Cube, nodata: float | None, dark: np.ndarray, span: np.ndarray
    ) -> None:
        self.counts, self.nodata = counts, nodata
        self.shape, self.dtype = counts.shape, np.dtype(np.float32)
        is_live = span > 0
        self.dark = np.broadcast_to(dark.astype(np.float32), self.shape[1:])
        self.span = np.where(is_live, span, np.nan).astype(np.float32)
        # A lone dead element of the detector takes the value of the nearest live band.
        is_lone = ~is_live & (is_live.mean(0) > 0.5) & (is_live.mean(1, keepdims=True) > 0.5)
        self.dead_columns, self.dead_bands = is_lone.nonzero()
        distance = np.abs(np.arange(self.shape[2]) - self.dead_bands[:, None])
        self.live_bands = np.where(is_live[self.dead_columns], distance, np.inf).argmin(1)

    @property
    def chunks(self) -> tuple[int, ...] | None:
        return chunks_of(self.counts)

    def __getitem__(self, window: tuple[slice, ...]) -> np.ndarray:
        # Laid out as the references are, the arithmetic is several times as fast.
        counts, columns = np.ascontiguousarray(self.counts[window]), window[1]
        values = with_nan(counts, self.nodata).astype(np.float32, copy=False)
        is_fill = counts[..., 0] <= 0  # which would not be flat once it is corrected
        is_fill[is_fill] = np.ptp(counts[is_fill], axis=-1) == 0
        values[is_fill] = np.nan
        values -= self.dark[columns]
        values /= self.span[columns]
        numbers = np.arange(self.shape[1])[columns]
        inside = np.isin(self.dead_columns, numbers)
        at = np.searchsorted(numbers, self.dead_columns[inside])
        values[:, at, self.dead_bands[inside]] = values[:, at, self.live_bands[inside]]
        return values


def find_reference(kind: str, path: Path) -> Path | None:
    """``WHITEREF_x`` or ``DARKREF_x`` beside a cube ``x``."""
    prefixes = f"{kind.upper()}REF_", f"{kind}ref_", f"{kind.title()}Ref_", f"{kind.title()}ref_"
    names = path.name, *(path.stem + ending for ending in (".hdr", ".tif"))
    tried = (path.with_name(prefix + name) for prefix, name in product(prefixes, names))
    return next(filter(Path.is_file, tried), None)


def with_references(raster: Raster, white: Raster | None, dark: Raster | None) -> Raster:
    """The raster as reflectance or, without a white reference, less its dark current."""
    used = [one for one in (white, dark) if one]
    shape = raster.cube.shape[1:]
    low = _mean_line(dark, raster) if dark else np.zeros(shape)
    span = _mean_line(white, raster) - low if white else np.where(np.isnan(low), np.nan, 1)
    if (span > 0).mean() < 0.5:
        raise InputError(
            f"The white reference {used[0].path} is no brighter than the dark one. Check that "
            "they are not swapped."
        )
    names = " and ".join(one.path.name for one in used)
    logger.info("Corrected %s by %s.", raster.path.name, names)
    if not white:
        logger.warning("%s has no white reference, so it stays in counts.", raster.path)
    return replace(
        raster,
        cube=Reflectance(raster.cube, raster.nodata, low, span),
        files=(*raster.files, *(file for one in used for file in one.files)),
        nodata=None,
        scale=1.0 if white else raster.scale,
        offset=0.0,
    )


def _mean_line(reference: Raster, scene: Raster) -> np.ndarray:
    """The reference's mean over its lines, ``[columns, bands]`` in the scene's stored units."""
    cube, (_, width, bands) = reference.cube, scene.cube.shape
    if cube.shape[2] != bands:
        raise InputError(
            f"The reference {reference.path} has {cube.shape[2]} bands, but {scene.path} has "
            f"{bands}. Give one that was taken with the same settings."
        )
    total, count = np.zeros((2, *cube.shape[1:]))
    for window in cube_windows(cube, Window.whole(cube.shape)):
        values = with_nan(cube[window], reference.nodata or None)
        total[window.columns] += values.sum(0, float, where=np.isfinite(values))
        count[window.columns] += np.isfinite(values).sum(0)
    if cube.shape[1] != width:
        logger.warning(
            "%s has %d columns but %s has %d, so each band's mean serves for every column.",
            reference.path.name, cube.shape[1], scene.path.name, width,
        )  # fmt: skip
        total, count = total.sum(0), count.sum(0)
    with np.errstate(invalid="ignore"):
        physical = total / count * reference.scale + reference.offset
    return np.broadcast_to((physical - scene.offset) / scene.scale, (width, bands))
