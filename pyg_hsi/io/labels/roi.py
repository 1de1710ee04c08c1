"""ENVI's text export of regions of interest, as Houston 2013's labels come."""

import io
import logging
import re
from pathlib import Path

import numpy as np

from pyg_hsi.data.classes import ClassTable, name_key
from pyg_hsi.data.labels import Labels
from pyg_hsi.errors import InputError
from pyg_hsi.io.labels.legend import parse_colour
from pyg_hsi.io.raster import check_pixels, describe_shape, reading
from pyg_hsi.io.text import check_size, read_text

logger = logging.getLogger(__name__)

MAX_ROI_BYTES = 2**29


def read_roi(path: Path, grid: tuple[int, ...] | None) -> Labels:
    """Regions become classes 1, 2, ... in the file's order; those of one name are one class."""
    with reading(path, "ENVI's ROI text"):
        check_size(path, MAX_ROI_BYTES, "ROI text")
        text = read_text(path)
        lines = re.findall(r"(?i);[ \t]*((?:file|roi|id|x)\b[^\r\n]*)", text)
        comments = "\n".join(" ".join(line.split()) for line in lines)
        size = re.search(r"(?im)^file dimensions? ?: ?(\d+) ?x ?(\d+)", comments)
        names, counts, colours = (
            re.findall(f"(?im)^roi {key} ?: ?(.*)", comments)
            for key in ("name", "npts", "rgb value")
        )
        if not size or not names or len(names) != len(counts):
            raise InputError(
                f"{path} is not ENVI's text export of ROIs, which lists the file dimension and "
                "each ROI's name and npts. In ENVI Classic, use 'Output ROIs to ASCII'."
            )
        shape, sizes = (int(size[2]), int(size[1])), [int(count) for count in counts]
        check_pixels(path, shape)
        if grid not in (None, shape):
            raise InputError(
                f"The ROIs in {path} were drawn on an image of {describe_shape(shape)}, but the "
                f"scene is {describe_shape(grid or ())}. Export them from this scene."
            )
        if not any(sizes):
            raise InputError(f"The ROIs in {path} hold no pixels. Draw and export them again.")
        rows, columns = _pixels(path, text, comments, shape, sum(sizes))
    first: dict[str, str] = {}
    names = [first.setdefault(name_key(name), name) for name in names]
    codes = {name: code for code, name in enumerate(first.values(), 1)}
    palette = {codes[name]: c for name, rgb in zip(names, colours) if (c := parse_colour(rgb))}
    classes = ClassTable.from_codes(codes.values(), {c: n for n, c in codes.items()}, palette, True)
    places = np.repeat([codes[name] - 1 for name in names], sizes)
    index = np.full(shape, -1, np.int16)
    index[rows, columns] = places
    if (clash := index[rows, columns] != places).any():
        index[rows[clash], columns[clash]] = -1
        count = len(set(zip(rows[clash], columns[clash])))
        logger.info("Left out %d pixels that are in two classes of %s.", count, path)
    for lost in np.setdiff1d(range(len(classes)), index[rows, columns]):
        message = "Class %s of %s has no pixel of its own and is left out."
        logger.warning(message, classes.names[lost], path)
    return Labels(index, classes)


def _pixels(path: Path, text: str, comments: str, shape: tuple[int, int], count: int) -> np.ndarray:
    """``[2, points]`` rows and columns from 0. The file counts from 1."""
    heading = re.search(r"(?im)^(id[ ,]+)?x[ ,]+y\b", comments)
    if not heading:
        raise InputError(
            f"{path} has no X and Y columns. Export the ROIs with their pixel location."
        )
    first = 1 if heading[1] else 0
    lines = io.StringIO(text.replace(",", " "), newline=None)
    points = np.loadtxt(lines, int, ";", usecols=(first + 1, first), ndmin=2)
    if len(points) != count:
        raise InputError(
            f"{path} lists {len(points)} points but announces {count}. Export it again."
        )
    pixels = points - 1
    if pixels.min() < 0 or any(side.max() >= size for side, size in zip(pixels.T, shape)):
        outside = ((pixels < 0) | (pixels >= shape)).any(1)
        y, x = pixels[outside][0] + 1
        raise InputError(
            f"{path} has a point at X {x}, Y {y}, but X runs from 1 to {shape[1]} and Y from 1 to "
            f"{shape[0]}. Export the ROIs from the whole image."
        )
    return pixels.T
