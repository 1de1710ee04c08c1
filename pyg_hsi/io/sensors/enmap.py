"""EnMAP's products: an image whose wavelengths and scale are in an XML file beside it."""

import logging
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from pyg_hsi.data.spectral_axis import spectral_axis
from pyg_hsi.errors import InputError
from pyg_hsi.io.raster import Raster, reading
from pyg_hsi.io.text import read_xml

logger = logging.getLogger(__name__)

MAX_METADATA_BYTES = 2**25

_IMAGE = re.compile(
    r"(?P<product>.*)-SPECTRAL_IMAGE(?P<detector>_VNIR|_SWIR)?(_COG)?\.(tiff?|bsq|bil|bip|jp2|hdr)",
    re.IGNORECASE,
)
_METADATA = re.compile(r"(?P<product>.*)-METADATA\.XML", re.IGNORECASE)
_FIELDS = ("wavelengthCenterOfBand", "GainOfBand", "OffsetOfBand")


def is_enmap_image(path: Path) -> bool:
    return bool(_IMAGE.fullmatch(path.name))


def enmap_image(path: Path) -> Path | None:
    """The image that ``path`` describes, if it is a product's XML file."""
    if not (metadata := _METADATA.fullmatch(path.name)):
        return None
    images = [
        one
        for one in sorted(path.parent.iterdir())
        if (image := _IMAGE.fullmatch(one.name))
        and image["product"] == metadata["product"]
        and one.suffix.lower() != ".hdr"
    ]
    if len(images) != 1:
        found = " and ".join(one.name for one in images) or "no SPECTRAL_IMAGE file"
        raise InputError(f"{path} has {found} beside it. Give the one image that is meant.")
    return images[0]


def with_enmap_metadata(raster: Raster) -> Raster:
    """Add what the product's XML file says, if the raster is a product's image."""
    if not (image := _IMAGE.fullmatch(raster.path.name)):
        return raster
    names = (f"{image['product']}-METADATA.{ending}" for ending in ("XML", "xml"))
    path = next(filter(Path.is_file, map(raster.path.with_name, names)), None)
    if path is None:
        logger.warning("Found no METADATA.XML beside %s, for its scale and bands.", raster.path)
        return raster
    with reading(path, "EnMAP's metadata"):
        root = read_xml(path, MAX_METADATA_BYTES)
        listed = root.findall("specific/bandCharacterisation/bandID")
        listed.sort(key=lambda band: int(band.get("number", 0)))
        table = [[float(band.findtext(key, f"no {key}")) for key in _FIELDS] for band in listed]
        fill = root.findtext("specific/backgroundValue")
        nodata = float(fill) if fill and raster.nodata is None else raster.nodata
    if not table:  # other sensors' products are named alike
        logger.warning("%s lists no bands as EnMAP does, so it is not used.", path)
        return raster
    # Level 1B has an image for each detector, and lists the VNIR bands first.
    count = raster.cube.shape[2]
    table = {"_VNIR": table[:count], "_SWIR": table[-count:]}.get(image["detector"], table)
    if len(table) != count:
        raise InputError(
            f"{path} lists {len(table)} bands, but {raster.path.name} has {count}. If the image "
            "was changed, rename it or move the XML file away."
        )
    centres, gains, offsets = np.transpose(table)
    return replace(
        raster,
        files=(*raster.files, path),
        spectral_axis=spectral_axis(centres, "nm"),
        scale=gains,
        offset=offsets,
        nodata=nodata,
    )
