"""Labels from rasters of codes, and from pictures in which each colour is a class."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pyg_hsi.data.classes import MAX_CLASSES, ClassTable, Colour
from pyg_hsi.data.labels import Labels
from pyg_hsi.data.scene import Scene
from pyg_hsi.errors import InputError
from pyg_hsi.io.labels.align import align
from pyg_hsi.io.raster import Raster

logger = logging.getLogger(__name__)

_GREY = 0x010101
_STRAY_SHARE = 0.02
_IGNORE_CODES = 255, 9999, 32767, 65535
_IGNORE_GAP = 4  # times the step between codes
_NO_CLASS = re.compile(
    r"(un|non?|not)(classi?(fi)?(ed)?|label(l?ed)?|assigned|defined|known|used|data)"
    r"|background|bg|none|null|void|ignored?|mask(ed)?(pixels)?|"
)


class AlignedRaster(NamedTuple):
    """A label raster on its scene's grid."""

    raster: Raster
    values: np.ndarray
    """``[height, width]`` codes, or colours as ``0xRRGGBB``."""
    covered: np.ndarray

    @property
    def is_rgb(self) -> bool:
        return self.raster.cube.shape[2] >= 3

    @property
    def palette(self) -> dict[int, Colour]:
        """The colours of a paint program's picture."""
        legend = self.raster.legend
        return legend.colours if self.raster.is_picture and not legend.names else {}


def read_layer(raster: Raster, scene: Scene | None) -> AlignedRaster:
    """The raster's values on the scene's grid, or on its own if there is no scene."""
    bands = raster.cube.shape[2]
    is_picture = raster.cube.dtype == np.uint8 and (bands in (3, 4) or raster.is_picture)
    if bands > 1 and not is_picture:
        raise InputError(
            f"{raster.path} has {bands} bands of {raster.cube.dtype}, but labels are one band of "
            "class codes or an RGB picture. Check that the scene and labels are not swapped."
        )
    values, covered = align(raster, scene)
    return AlignedRaster(raster, values[..., 0] if bands < 3 else _pack(values), covered)


def layer_labels(layers: Sequence[AlignedRaster], zero_is_class: bool) -> list[Labels]:
    """Labels for each layer. Whether classes go by code or by colour is decided for all at once."""
    coloured = any(layer.is_rgb and (layer.values % _GREY).any() for layer in layers)
    if coloured or _palettes_differ(layers):
        return _by_colour(layers, zero_is_class)
    return [_by_code(layer, zero_is_class) for layer in layers]


def ignore_code(layers: Sequence[AlignedRaster], each: Sequence[Labels]) -> int | None:
    """A code such as 255, where annotation tools have put it for "ignore" without declaring so.

    It is a class where it has a name, where it is the only one, and in a scale of greys.
    """
    if any(layer.raster.nodata for layer in layers):
        return None
    *others, last = sorted({0}.union(*(one.classes.codes for one in each)))
    if last not in _IGNORE_CODES or len(others) < 2 or each[0].classes.numbered_here:
        return None
    name = "".join({layer.raster.legend.names.get(last, "") for layer in layers})
    is_apart = last - others[-1] > _IGNORE_GAP * np.median(np.diff(others))
    return last if is_apart and _is_no_class(name) else None


def _is_no_class(name: str) -> bool:
    return bool(_NO_CLASS.fullmatch(re.sub(r"[\W_]", "", name.lower())))


def _has_class_zero(layer: AlignedRaster) -> bool:
    """Whether the file marks unlabelled pixels by another value, and does not disown 0."""
    raster, values, covered = layer
    if not raster.nodata or values[covered].all():
        return False
    if np.isnan(raster.nodata) and not np.isnan(values).any():
        return False  # writers declare NaN for any floats, unasked
    names = raster.legend.names
    if names and _is_no_class(names.get(0, "")):
        logger.info("0 is unlabelled in %s, which names no class for it.", raster.path)
        return False
    message = "0 is a class in %s, whose nodata is %g. If 0 means unlabelled, declare it as nodata."
    logger.warning(message, raster.path, raster.nodata)
    return True


def _by_code(layer: AlignedRaster, zero_is_class: bool) -> Labels:
    zero_is_class = zero_is_class or _has_class_zero(layer)
    raster, values, covered = layer
    if layer.is_rgb:
        values = values // _GREY
    if values.dtype.itemsize >= 4 and values.dtype.kind in "iuf":  # too large to be a code
        limits = np.finfo(values.dtype) if values.dtype.kind == "f" else np.iinfo(values.dtype)
        covered = covered & (values != limits.max)
    if not covered.all():
        values = np.where(covered, values, np.int8(-1))
    nodata = None if zero_is_class and raster.nodata == 0 else raster.nodata
    names, colours = raster.legend.names, raster.legend.colours
    try:
        labels = Labels.from_codes(
            values, zero_is_class=zero_is_class, nodata=nodata, names=names, colours=colours
        )
    except InputError as error:
        raise InputError(f"{raster.path}: {error}") from error
    return replace(
        labels, classes=replace(labels.classes, numbered_here=raster.legend.numbered_here)
    )


def _palettes_differ(layers: Sequence[AlignedRaster]) -> bool:
    """Whether one palette entry has two colours among the pictures, or one colour two entries."""
    pictures = [layer for layer in layers if layer.palette]
    if len(pictures) < 2:
        return False
    used = [{(n, one.palette.get(n)) for n in np.unique(one.values).tolist()} for one in pictures]
    pairs = set().union(*used)
    codes, colours = {code for code, _ in pairs}, {colour for _, colour in pairs}
    one_palette = all(one.palette.get(n) == colour for one in pictures for n, colour in pairs)
    return not one_palette and not len(pairs) == len(codes) == len(colours)


def _by_colour(layers: Sequence[AlignedRaster], zero_is_class: bool) -> list[Labels]:
    painted = [_colours(layer, zero_is_class) for layer in layers]
    kept = sorted(_class_colours(layers, painted))
    codes = range(0 if kept[:1] == [0] else 1, len(kept) + 1)
    names = {code: f"#{colour:06x}" for code, colour in zip(codes, kept)}
    colours = {code: (c >> 16, c >> 8 & 255, c & 255) for code, c in zip(codes, kept)}
    classes = ClassTable.from_codes(names, names, colours, numbered_here=True)
    places = (np.where(np.isin(one, kept), np.searchsorted(kept, one), -1) for one in painted)
    return [Labels(index.astype(np.int16), classes) for index in places]


def _colours(layer: AlignedRaster, zero_is_class: bool) -> np.ndarray:
    """Each pixel's colour, and -1 where it is transparent, nodata or unlabelled black."""
    values, nodata = layer.values, layer.raster.nodata
    zero_is_class = zero_is_class or _has_class_zero(layer)
    covered = layer.covered
    if nodata or (layer.palette and nodata == 0):
        covered = covered & (values != nodata * (_GREY if layer.is_rgb else 1))
    if layer.palette:
        table = np.array([layer.palette.get(code, (0, 0, 0)) for code in range(256)])
        values = _pack(table)[values]
    elif not layer.is_rgb:
        if not layer.raster.is_picture or values.dtype != np.uint8:
            raise InputError(
                f"{layer.raster.path} holds class codes, but other labels are colour pictures. "
                "Save them all in one way."
            )
        values = values.astype(np.int32) * _GREY
    return np.where(covered & (zero_is_class | (values != 0)), values, -1)


def _class_colours(layers: Sequence[AlignedRaster], painted: list[np.ndarray]) -> set[int]:
    """The colours that are classes. A rare one that fills no 2 x 2 block is a slip of the brush."""
    totals: Counter[int] = Counter()
    in_blocks: set[int] = set()
    each = []
    for layer, one in zip(layers, painted):
        colours, counts = np.unique(one[one >= 0], return_counts=True)
        if len(colours) > MAX_CLASSES:
            raise InputError(
                f"{layer.raster.path} has {len(colours):,} colours; the limit for classes is "
                f"{MAX_CLASSES:,}. Save masks as PNG, without smoothing."
            )
        each.append(dict(zip(colours.tolist(), counts.tolist())))
        totals.update(each[-1])
        corner = one[1:, 1:]
        filled = (corner == one[:-1, 1:]) & (corner == one[1:, :-1]) & (corner == one[:-1, :-1])
        in_blocks.update(np.unique(corner[filled & (corner >= 0)]).tolist())
    least = max((max(_STRAY_SHARE * totals[colour], 4) for colour in in_blocks), default=0)
    kept = {colour for colour, count in totals.items() if colour in in_blocks or count >= least}
    for layer, found in zip(layers, each):
        if stray := [f"#{c:06x} ({count} px)" for c, count in found.items() if c not in kept]:
            shown = ", ".join(stray[:8]) + f" and {len(stray) - 8} more" * (len(stray) > 8)
            logger.warning("Left stray colours in %s unlabelled: %s.", layer.raster.path, shown)
    return kept


def _pack(rgb: np.ndarray) -> np.ndarray:
    red, green, blue = (rgb[..., channel].astype(np.int32) for channel in range(3))
    return red << 16 | green << 8 | blue
