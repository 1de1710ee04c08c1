"""ENVI's map information, translated by GDAL so that scenes and maps lie where a GIS shows them."""

import re
from functools import lru_cache
from pathlib import Path

import numpy as np

from pyg_hsi.data.scene import Georeference
from pyg_hsi.errors import InputError
from pyg_hsi.io.formats.envi_header import Header, parse_header

_KEYS = ("map info", "projection info", "coordinate system string")
_ONE_PIXEL = "ENVI\nsamples = 1\nlines = 1\nbands = 1\ndata type = 1\ninterleave = bsq\n"


def read_georeference(header: Header) -> Georeference | None:
    if "map info" not in header:
        return None
    words = header.words("map info")
    try:
        numbers = np.array(words[1:7], float)
    except ValueError:
        numbers = np.empty(0)
    if len(numbers) < 6 or not np.isfinite(numbers).all() or not numbers[4:].all():
        raise header.error("map info", "a projection, a pixel, its coordinates and its size")
    # Resonon gives the UTM latitude band where the hemisphere belongs.
    if words[0].upper() == "UTM" and len(words) > 8 and re.fullmatch("(?i)[C-M]", words[8]):
        words[8] = "South"
    named = r"(?i)^(rotation|units)[\s=]+"
    words = [re.sub(named, lambda match: match[1].lower() + "=", word) for word in words]
    place = _translate(_lines({**header, "map info": ", ".join(words)}))
    if place is None or not any(word.startswith("rotation=") for word in words):
        return place
    # GDAL steps from the tie point to the corner as if the grid were not rotated.
    a, b, _, d, e, _ = place.transform
    column, row, x, y = (numbers[:4] - [1, 1, 0, 0]).tolist()
    corner = x - a * column - b * row, y - d * column - e * row
    return Georeference((a, b, corner[0], d, e, corner[1]), place.crs)


def georeference_lines(georeference: Georeference | None) -> str:
    """The header lines that place a grid."""
    if georeference is None:
        return ""
    from rasterio.io import MemoryFile

    from pyg_hsi.io.formats.gdal import open_dataset, placement

    with MemoryFile(filename="x.hdr") as header:
        data = header.name.removesuffix(".hdr")
        with open_dataset(data, "w", "ENVI", 2, 2, 1, dtype="uint8", **placement(georeference)):
            pass
        lines = _lines(parse_header(bytes(header.getbuffer()).decode(), Path(header.name)))
    kept = _translate(lines)
    wanted = np.array(georeference.transform[:6])
    pixel = np.abs(wanted[[0, 1, 3, 4]]).max()
    if kept is None or not np.allclose(kept.transform, wanted, 1e-12, 1e-9 * pixel):
        raise InputError("An ENVI header cannot place this scene's skewed grid. Write a .tif.")
    return lines


def _lines(values: dict[str, str]) -> str:
    return "".join(f"{k} = {{{' '.join(values[k].split())}}}\n" for k in _KEYS if k in values)


@lru_cache(maxsize=16)
def _translate(lines: str) -> Georeference | None:
    from rasterio.io import MemoryFile

    from pyg_hsi.io.formats.gdal import georeference_of, open_dataset

    with MemoryFile(b"\0\0", filename="x.img") as data:
        text, folder = (_ONE_PIXEL + lines).encode(), data.name.split("/")[2]
        with MemoryFile(text, folder, "x.hdr"), open_dataset(data.name, driver="ENVI") as dataset:
            return georeference_of(dataset)
