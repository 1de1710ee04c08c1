"""Turn a band into a file: a function for each format."""

import io
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pyg_hsi.data.classes import ClassTable
from pyg_hsi.data.scene import Georeference
from pyg_hsi.io.formats.envi import DATA_TYPES
from pyg_hsi.io.formats.envi_georeference import georeference_lines
from pyg_hsi.io.labels.objects import Objects
from pyg_hsi.io.maps.geopackage import write_geopackage
from pyg_hsi.io.marks import Kind, mark
from pyg_hsi.io.sidecar import MAX_LISTED_CODE, TABLE_TAG, format_table
from pyg_hsi.strings import one_line

_DEFLATE_LEVEL = 3  # on a noisy map, a third of the usual level's time for a fifth more bytes
_ENVI_SYNTAX = str.maketrans(",{}", ";()")


class Band(NamedTuple):
    """A map's values, and what its file says beside them."""

    values: np.ndarray
    classes: ClassTable | None
    """None for a map of measurements, such as confidence."""
    georeference: Georeference | None
    kind: Kind
    objects: Objects | None = None

    @property
    def nodata(self) -> float:
        return self.classes.nodata if self.classes else np.nan if self.kind == Kind.NOVELTY else 0

    @property
    def mark(self) -> str:
        return mark(self.kind)


def write_geotiff(path: Path, band: Band) -> None:
    from rasterio.io import MemoryFile

    from pyg_hsi.io.formats.gdal import open_dataset, placement

    profile = {"dtype": band.values.dtype.name, "nodata": band.nodata, "bigtiff": "if_safer"}
    profile |= {"tiled": True, "compress": "deflate", "zlevel": _DEFLATE_LEVEL}
    profile |= placement(band.georeference)
    height, width = band.values.shape
    with MemoryFile() as memory:  # GDAL would not report a disk that fills as it closes the file
        with open_dataset(memory.name, "w", "GTiff", width, height, 1, **profile) as file:
            file.update_tags(PYG_HSI=band.mark)
            if band.classes is not None:
                file.update_tags(**{TABLE_TAG: format_table(band.classes)})
                if band.values.itemsize <= 2:
                    file.write_colormap(1, _palette(band.classes))
            file.write(band.values[None])
        path.write_bytes(memory.getbuffer())


def write_png(path: Path, band: Band) -> None:
    """Codes up to 255 get a palette and larger ones 16 bits. Confidence becomes 0 to 255."""
    from PIL import Image, PngImagePlugin

    values, classes, text = band.values, band.classes, PngImagePlugin.PngInfo()
    text.add_text("Comment", band.mark)
    picture = Image.fromarray(
        (values * 255).round().astype(np.uint8) if classes is None else values
    )
    if classes is not None and classes.dtype == np.uint8:
        colours = _palette(classes)
        picture.putpalette([level for n in range(256) for level in colours.get(n, (0, 0, 0))[:3]])
        picture.info["transparency"] = classes.nodata
    picture.save(path, "PNG", compress_level=_DEFLATE_LEVEL, pnginfo=text)


def write_npy(path: Path, band: Band) -> None:
    """The header has no place for the mark, so it follows as a second array."""
    content = io.BytesIO()  # NumPy's own writes to a file would not always report a full disk
    np.save(content, band.values)
    np.save(content, band.mark.encode())
    path.write_bytes(content.getbuffer())


def write_envi_data(path: Path, band: Band) -> None:
    path.write_bytes(np.ascontiguousarray(band.values, band.values.dtype.newbyteorder("<")).data)


ENCODERS = {
    ".tif": write_geotiff,
    ".tiff": write_geotiff,
    ".hdr": write_envi_data,
    ".npy": write_npy,
    ".png": write_png,
    ".gpkg": write_geopackage,
}


def envi_header(band: Band) -> str:
    classes = band.classes
    is_listed = classes is not None and max(classes.codes, default=0) <= MAX_LISTED_CODE
    fields = {
        "description": f"{{{band.mark}}}",
        "samples": band.values.shape[1],
        "lines": band.values.shape[0],
        "bands": 1,
        "header offset": 0,
        "file type": "ENVI Classification" if is_listed else "ENVI Standard",
        "data type": {kind: n for n, kind in DATA_TYPES.items()}[band.values.dtype.str[1:]],
        "interleave": "bsq",
        "byte order": 0,
        "data ignore value": band.nodata,
    }
    if classes is not None and is_listed:
        codes = range(max(classes.codes, default=0) + 1)
        names = {0: "Unclassified"} | dict(zip(classes.codes, map(envi_name, classes.names)))
        colours = dict(zip(classes.codes, classes.colours))
        fields["classes"] = len(codes)
        fields["class lookup"] = _list([str(colours.get(n, (0, 0, 0)))[1:-1] for n in codes])
        fields["class names"] = _list([names.get(code, "Unused") for code in codes])
    lines = "".join(f"{key} = {value}\n" for key, value in fields.items())
    return f"ENVI\n{lines}{georeference_lines(band.georeference)}"


def envi_name(name: str) -> str:
    """A name without control characters, or any that would end it or start a comment."""
    return " ".join(one_line(name).translate(_ENVI_SYNTAX).split())[:1000].lstrip("; ") or "Unnamed"


def _list(items: list[str]) -> str:
    return "{\n " + ",\n ".join(items) + "}"


def _palette(classes: ClassTable) -> dict[int, tuple[int, ...]]:
    colours = {code: (*colour, 255) for code, colour in zip(classes.codes, classes.colours)}
    return {**colours, classes.nodata: (0, 0, 0, 0)}
