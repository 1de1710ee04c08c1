"""Turn a finished canvas into a file: a function for each format."""

import errno
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib import format as npy_format

from pyg_hsi.data.classes import ClassTable
from pyg_hsi.data.scene import Georeference
from pyg_hsi.io.formats.envi import DATA_TYPES
from pyg_hsi.io.formats.envi_georeference import georeference_lines
from pyg_hsi.io.maps.canvas import Canvas
from pyg_hsi.io.sidecar import MAX_LISTED_CODE, TABLE_TAG, format_table
from pyg_hsi.strings import one_line

_DEFLATE_LEVEL = 3  # on a noisy map, a third of the usual level's time for a fifth more bytes
_ENVI_SYNTAX = str.maketrans(",{}", ";()")


class Metadata(NamedTuple):
    """What a file says beside its values."""

    mark: str
    georeference: Georeference | None
    classes: ClassTable | None
    """None for a map of confidence."""


def write_geotiff(path: Path, canvas: Canvas, metadata: Metadata) -> None:
    from rasterio.windows import Window

    from pyg_hsi.io.formats.gdal import open_dataset, placement

    (height, width), classes = canvas.shape, metadata.classes
    profile = {"dtype": canvas.dtype.name, "nodata": canvas.nodata, "bigtiff": "if_safer"}
    profile |= {"tiled": True, "compress": "deflate", "zlevel": _DEFLATE_LEVEL}
    profile |= placement(metadata.georeference)
    try:
        with open_dataset(path, "w", "GTiff", width, height, 1, **profile) as file:
            file.update_tags(PYG_HSI=metadata.mark)
            if classes is not None:
                file.update_tags(**{TABLE_TAG: format_table(classes)})
                if classes.dtype.itemsize <= 2:
                    file.write_colormap(1, _palette(classes))
            for window, values in canvas.strips():
                file.write(values, 1, window=Window.from_slices(*window))
        # GDAL does not report a write that fails as it closes the file.
        with open_dataset(path, driver="GTiff", georef_sources="NONE") as file:
            is_whole = all(
                file.read(1, window=Window.from_slices(*window)).tobytes() == values.tobytes()
                for window, values in canvas.strips()
            )
    except OSError:
        is_whole = False
    if not is_whole:
        raise OSError(errno.ENOSPC, "the disk did not take all of it")


def write_png(path: Path, canvas: Canvas, metadata: Metadata) -> None:
    """Codes up to 255 get a palette and larger ones 16 bits. Confidence becomes 0 to 255."""
    from PIL import Image, PngImagePlugin

    classes, text = metadata.classes, PngImagePlugin.PngInfo()
    text.add_text("Comment", metadata.mark)
    pixels = np.empty(canvas.shape, np.uint8 if classes is None else classes.dtype)
    for window, values in canvas.strips():
        pixels[window] = (values * 255).round() if classes is None else values
    picture = Image.fromarray(pixels)
    if classes is not None and classes.dtype == np.uint8:
        colours = _palette(classes)
        picture.putpalette([level for n in range(256) for level in colours.get(n, (0, 0, 0))[:3]])
        picture.info["transparency"] = classes.nodata
    picture.save(path, "PNG", compress_level=_DEFLATE_LEVEL, pnginfo=text)


def write_npy(path: Path, canvas: Canvas, metadata: Metadata) -> None:
    """The header has no place for the mark, so it follows as a second array."""
    header = {"descr": canvas.dtype.str, "fortran_order": False, "shape": canvas.shape}
    with path.open("wb") as file:
        npy_format.write_array_header_1_0(file, header)
        file.writelines(values.data for _, values in canvas.strips())
        note = np.array(metadata.mark.encode())
        npy_format.write_array_header_1_0(file, npy_format.header_data_from_array_1_0(note))
        file.write(note.tobytes())


def write_envi_data(path: Path, canvas: Canvas, metadata: Metadata) -> None:
    with path.open("wb") as file:
        file.writelines(values.data for _, values in canvas.strips())


ENCODERS: dict[str, Callable[[Path, Canvas, Metadata], None]] = {
    ".tif": write_geotiff,
    ".tiff": write_geotiff,
    ".hdr": write_envi_data,
    ".npy": write_npy,
    ".png": write_png,
}


def envi_header(canvas: Canvas, metadata: Metadata) -> str:
    classes = metadata.classes
    is_listed = classes is not None and max(classes.codes, default=0) <= MAX_LISTED_CODE
    fields = {
        "description": f"{{{metadata.mark}}}",
        "samples": canvas.shape[1],
        "lines": canvas.shape[0],
        "bands": 1,
        "header offset": 0,
        "file type": "ENVI Classification" if is_listed else "ENVI Standard",
        "data type": next(n for n, kind in DATA_TYPES.items() if kind == canvas.dtype.str[1:]),
        "interleave": "bsq",
        "byte order": 0,
        "data ignore value": canvas.nodata,
    }
    if classes is not None and is_listed:
        codes = range(max(classes.codes, default=0) + 1)
        names = {0: "Unclassified"} | dict(zip(classes.codes, map(envi_name, classes.names)))
        colours = dict(zip(classes.codes, classes.colours))
        fields["classes"] = len(codes)
        fields["class lookup"] = _list([str(colours.get(n, (0, 0, 0)))[1:-1] for n in codes])
        fields["class names"] = _list([names.get(code, "Unused") for code in codes])
    lines = "".join(f"{key} = {value}\n" for key, value in fields.items())
    return f"ENVI\n{lines}{georeference_lines(metadata.georeference)}"


def envi_name(name: str) -> str:
    """A name without control characters, or any that would end it or start a comment."""
    return " ".join(one_line(name).translate(_ENVI_SYNTAX).split())[:1000].lstrip("; ") or "Unnamed"


def _list(items: list[str]) -> str:
    return "{\n " + ",\n ".join(items) + "}"


def _palette(classes: ClassTable) -> dict[int, tuple[int, ...]]:
    colours = {code: (*colour, 255) for code, colour in zip(classes.codes, classes.colours)}
    return {**colours, classes.nodata: (0, 0, 0, 0)}
