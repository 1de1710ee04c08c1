"""ENVI cubes and classification files: a text header beside raw values."""

import logging
import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from pyg_hsi.data.cube import MAX_BANDS
from pyg_hsi.data.spectral_axis import spectral_axis
from pyg_hsi.errors import InputError
from pyg_hsi.io.cubes import Oriented
from pyg_hsi.io.formats.envi_georeference import read_georeference
from pyg_hsi.io.formats.envi_header import Header, is_envi_header, is_esri_header, read_header
from pyg_hsi.io.formats.raw import RawArray
from pyg_hsi.io.raster import Legend, Raster
from pyg_hsi.io.wavelengths import centres_in_names

logger = logging.getLogger(__name__)

DATA_TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
DATA_ENDINGS = (".img", ".dat", ".raw", ".bsq", ".bil", ".bip", ".bin")
# Where rows, columns and bands lie among the stored axes.
_AXES = {"bsq": (1, 2, 0), "bil": (0, 2, 1), "bip": (0, 1, 2)}
_TERMS = ("gain", "offset")
_OTHER_FORMATS = {".hdr", ".xml", ".sta", ".enp", ".ovr", ".aux", ".prj", ".txt", ".csv", ".json"}
_OTHER_FORMATS |= {
    ".log",
    ".png",
    ".jpg",
    ".roi",
    ".gpkg",
    ".shp",
    ".shx",
    ".dbf",
    ".geojson",
    ".stx",
    ".clr",
}
# A cube converted to one of these keeps its name, and is not the header's data.
_COPIES = {".tif", ".tiff", ".npy", ".npz", ".mat", ".h5", ".nc"}


def header_candidates(data: Path) -> list[Path]:
    names = [stem + ending for stem in (data.name, data.stem) for ending in (".hdr", ".HDR")]
    return [data.with_name(name) for name in dict.fromkeys(names)]


def find_header(data: Path) -> Path | None:
    """The ENVI header that describes a data file, if there is one."""
    return next((p for p in header_candidates(data) if p.is_file() and is_envi_header(p)), None)


def open_envi(header_path: Path, data: Path | None = None) -> Raster:
    if is_esri_header(header_path):
        from pyg_hsi.io.formats.gdal import open_gdal

        raster = open_gdal(_find_data(header_path, None))
        return replace(raster, files=tuple(dict.fromkeys([header_path, *raster.files])))
    header = read_header(header_path)
    kind = header.get("file type", "").lower()
    if "spectral library" in kind:
        raise InputError(
            f"{header_path} is an ENVI spectral library (a list of spectra), not an image. "
            "Give a cube."
        )
    if "tiff" in kind:
        from pyg_hsi.io.formats.gdal import open_gdal

        return with_header(open_gdal(data or _find_data(header_path, None)), header)
    layout, axes = _layout(header)
    array = replace(layout, path=(data or _find_data(header_path, layout.end)).absolute())
    if spare := array.check_size():
        logger.warning("%s has %d bytes more than its header describes.", array.path, spare)
    raster = Raster(Oriented(array, axes), (array.path,), georeference=read_georeference(header))
    return with_header(raster, header)


def with_header(raster: Raster, header: Header) -> Raster:
    """Add what a header says about the bands and the classes."""
    raster = replace(raster, files=(header.path, *raster.files))
    if "data ignore value" in header:
        raster = replace(raster, nodata=header.number("data ignore value"))
    # A one-band product often keeps the lists of the cube that it was made from.
    if raster.cube.shape[2] == 1:
        return replace(raster, legend=_legend(header))
    return _with_bands(raster, header)


def _layout(header: Header) -> tuple[RawArray, tuple[int, int, int]]:
    size = [header.integer(key, 1) for key in ("lines", "samples", "bands")]
    if size[2] > MAX_BANDS:
        raise header.error("bands", f"at most {MAX_BANDS:,}, which is the limit")
    code, order = header.integer("data type", 1), header.integer("byte order", 0, default=0)
    if code not in DATA_TYPES:
        raise header.error("data type", "integers or real numbers (1 to 5, or 12 to 15)")
    if order > 1:
        raise header.error("byte order", "0 or 1")
    if "interleave" not in header and size[2] > 1:
        raise InputError(f"{header.path} does not give 'interleave'. Add it: bsq, bil or bip.")
    axes = _AXES.get(header.get("interleave", "bsq").lower())
    if axes is None:
        raise header.error("interleave", "bsq, bil or bip")
    for key in ("file compression", "major frame offsets", "minor frame offsets"):
        if key in header and np.any(header.numbers(key)):
            raise InputError(
                f"{header.path} uses '{key}', which is not read. Convert the cube to plain ENVI "
                "or GeoTIFF, for example with gdal_translate."
            )
    shape = tuple(size[axes.index(axis)] for axis in range(3))
    dtype = np.dtype("<>"[order] + DATA_TYPES[code])
    return RawArray(header.path, shape, dtype, header.integer("header offset", 0, default=0)), axes


def _find_data(header: Path, size: int | None) -> Path:
    """The header's partner: one with a usual name, or else the one that has the right size."""
    usual = [str(header).removesuffix(header.suffix) + ending for ending in ("", *DATA_ENDINGS)]
    found = list(map(Path, filter(os.path.isfile, usual))) or _files_with_same_stem(header)
    fitting = [path for path in found if size in (None, path.stat().st_size)]
    found = fitting or [path for path in found if path.suffix.lower() not in _COPIES]
    if len(found) > 1:
        names = ", ".join(path.name for path in found)
        raise InputError(f"{header} could describe any of {names}. Give the data file instead.")
    if not found:
        raise InputError(
            f"Found no data file for the header {header}. Tried {', '.join(usual)} and "
            f"any other ending after {header.stem}. Put the data file beside the header."
        )
    return found[0]


def _files_with_same_stem(header: Path) -> list[Path]:
    # Plain strings, since this runs for each scene of a folder that may hold thousands.
    start = header.stem + "."
    names = [name for name in os.listdir(header.parent) if name.startswith(start)]  # noqa: PTH208
    paths = [path for path in map(header.with_name, sorted(names)) if path.stem == header.stem]
    return [path for path in paths if path.is_file() and path.suffix.lower() not in _OTHER_FORMATS]


def _with_bands(raster: Raster, header: Header) -> Raster:
    bands = raster.cube.shape[2]
    if (centres := header.numbers("wavelength", bands)) is not None:
        unit = header.get("wavelength units") or header.get("z plot titles", "")
        raster = replace(raster, spectral_axis=spectral_axis(centres, unit))
    elif len(names := header.words("band names")) == bands:
        raster = replace(raster, spectral_axis=centres_in_names(names))
    if (good := header.numbers("bbl", bands)) is not None:
        raster = replace(raster, bad_bands=np.flatnonzero(good == 0).tolist())
    divisor = header.number("reflectance scale factor") or 1.0
    # The plain gains lead to radiance where a header has both kinds.
    has_reflectance = any(np.any(header.numbers(f"data reflectance {k} values")) for k in _TERMS)
    prefix = "data reflectance" if has_reflectance else "data"
    gains, offsets = (header.numbers(f"{prefix} {k} values", bands) for k in _TERMS)
    if gains is not None or divisor != 1:
        raster = replace(raster, scale=(1.0 if gains is None else gains) / divisor)
    if offsets is not None:
        raster = replace(raster, offset=offsets / divisor)
    return raster


def _legend(header: Header) -> Legend:
    lookup = header.numbers("class lookup")
    levels = [] if lookup is None else np.nan_to_num(lookup).clip(0, 255).astype(int).tolist()
    colours = zip(levels[::3], levels[1::3], levels[2::3])
    return Legend(dict(enumerate(header.words("class names"))), dict(enumerate(colours)))
