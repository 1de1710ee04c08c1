"""TIFF stacks, of which GDAL would show only the first page."""

import logging
import struct
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from tifffile import TiffFile, TiffPage

from pyg_hsi.data.cube import Cube
from pyg_hsi.errors import InputError
from pyg_hsi.io.arrays.open import open_variables
from pyg_hsi.io.arrays.variables import Variable, plain_attributes
from pyg_hsi.io.cubes import Oriented, Stacked
from pyg_hsi.io.formats.gdal import open_gdal, open_page
from pyg_hsi.io.formats.raw import RawArray
from pyg_hsi.io.raster import Raster, Wanted, describe_shape, reading
from pyg_hsi.io.text import refuse_entities
from pyg_hsi.io.wavelengths import centres_in_names

MAX_PAGES = 100_000


def open_tiff(path: Path, wanted: Wanted) -> Raster:
    """A stack of pages as a cube, and any other TIFF as GDAL reads it. A key picks one page."""
    with reading(path, "a TIFF"):
        logging.getLogger("tifffile").addFilter(_is_shown)
        try:
            with TiffFile(path) as file:
                stack = None if wanted.key else _stack(path, file)
        finally:
            logging.getLogger("tifffile").removeFilter(_is_shown)
        if stack is None:
            return open_gdal(path, wanted.key)
        raster = open_variables(path, [stack], wanted)
    first = open_gdal(path)
    if first.cube.shape[:2] != raster.cube.shape[:2]:
        return raster
    return replace(raster, files=first.files, nodata=first.nodata, georeference=first.georeference)


def _is_shown(record: logging.LogRecord) -> bool:
    """tifffile logs damage and reads on. We refuse the file, in a line of our own."""
    return False


def _stack(path: Path, file: TiffFile) -> Variable | None:
    pages = _pages(path, file)
    if file.is_ome:  # which tifffile is about to parse
        refuse_entities(path, file.pages.first.description)
    series = file.series[0]
    real = [
        (size, axis) for size, axis in zip(series.shape, series.axes) if size > 1 or axis in "YX"
    ]
    shape, axes = zip(*real)
    # ImageJ's largest files have one page, with all the others' values after it.
    if len(pages) == 1 and series.size <= pages[0].size // pages[0].imagedepth:
        return None
    if len(shape) > 3 or len(pages[0].shape) > 2:
        sizes = describe_shape(shape if len(shape) > 3 else (len(pages), *pages[0].shape))
        raise InputError(
            f"{path} is a stack of {sizes} values, but a cube needs pages of two axes. Save one "
            "cube alone, or choose a page with --key 1."
        )
    array: Cube
    if series.dataoffset is not None and len(shape) == 3 and shape[0] >= len(pages):
        dtype = series.dtype.newbyteorder(file.byteorder)
        array = RawArray(path.absolute(), shape, dtype, series.dataoffset)
        array.check_size()
    else:
        array = Oriented(Stacked([open_page(path, page.offset) for page in pages]), (2, 0, 1))
    # Without names for its axes, each page of an array is whatever its first axis was.
    is_array = len(shape) == 3 and series.kind == "shaped" and "Q" in axes
    is_named = len(shape) == 3 and not is_array and "I" not in axes
    labels = (file.imagej_metadata or {}).get("Labels") or [_label(page) for page in pages]
    attributes = plain_attributes(file.shaped_metadata[0] if file.shaped_metadata else {})
    if centres := centres_in_names(labels):
        attributes = {"wavelength": centres.centres, "wavelength_units": centres.unit}
    return Variable(
        "one stack of pages",
        array.shape,
        lambda: array,
        dimensions=list(axes) if is_named else (),
        attributes=attributes,
        usual_band_axis=None if is_array else 0,
    )


def _pages(path: Path, file: TiffFile) -> list[TiffPage]:
    """The pages of the commonest size, without overviews, masks and thumbnails."""
    if len(file.pages) > MAX_PAGES:
        raise InputError(f"{path} has {len(file.pages):,} pages; the limit is {MAX_PAGES:,}.")
    file.filehandle.seek(file.pages.next_page_offset or 0)
    if struct.unpack(file.tiff.offsetformat, file.filehandle.read(file.tiff.offsetsize))[0]:
        raise EOFError(f"its list of pages breaks off after {len(file.pages)}")
    pages = [page.aspage() for page in file.pages]
    pages = [page for page in pages if not (page.is_reduced or page.is_mask)] or pages[:1]
    counts = Counter(page.shape for page in pages)
    usual = max(counts, key=lambda shape: counts[shape] * np.prod(shape))
    return [page for page in pages if page.shape == usual]


def _label(page: TiffPage) -> str:
    return str(page.tags.valueof("PageName") or page.description)
