"""Shapes from annotation tools: labelme's JSON, and ENVI's XML of regions of interest."""

import base64
import io
import math
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import shapely
from PIL import Image
from rasterio import Affine
from rasterio.features import shapes

from pyg_hsi.data.classes import Colour
from pyg_hsi.errors import InputError
from pyg_hsi.io.labels.features import Features
from pyg_hsi.io.labels.legend import parse_colour
from pyg_hsi.io.raster import check_pixels, reading
from pyg_hsi.io.text import read_xml

MAX_ROI_XML_BYTES = 2**27


def read_labelme(path: Path, content: Mapping[str, Any], zero_is_class: bool) -> Features:
    """The shapes of a labelme file, from its parsed JSON. They are in pixels.

    With ``zero_is_class``, whatever is not marked is the class "background".
    """
    shape = None
    if "imageHeight" in content:  # early versions do not save it
        check_pixels(path, shape := (int(content["imageHeight"]), int(content["imageWidth"])))
    frame = {"label": "_background_", "shape_type": "rectangle", "points": [[0, 0], [1e7, 1e7]]}
    drawn = [frame] * zero_is_class + content["shapes"]
    reserved = {"__ignore__": None, "_background_": "background" if zero_is_class else None}
    names = [reserved.get(one["label"], one["label"]) for one in drawn]
    geometries = np.array([_labelme_shape(path, one) for one in drawn], object)
    return Features(
        path, ["class"], lambda _: names, in_pixels=geometries, shape=shape, overpaints=True
    )


def _labelme_shape(path: Path, shape: Mapping[str, Any]) -> shapely.Geometry | None:
    kind, points = shape.get("shape_type") or "polygon", np.array(shape["points"], float)
    if not np.isfinite(points).all():
        raise InputError(f"A shape of {path} has a coordinate that is no number. Draw it again.")
    if kind in ("point", "points"):
        return shapely.MultiPoint(points)
    if len(points) < 2:  # a stray click
        return None
    if kind in ("line", "linestrip"):
        return shapely.LineString(points)
    if kind == "circle":
        return shapely.Point(points[0]).buffer(math.dist(*points), 64)
    if kind == "rectangle":
        return shapely.box(*points.min(0), *points.max(0))
    if kind in ("polygon", "oriented_rectangle"):
        return shapely.Polygon(points) if len(points) > 2 else None
    if kind == "mask":  # a picture, whose top left corner is the first point
        with Image.open(io.BytesIO(base64.b64decode(shape["mask"])), formats=["PNG"]) as picture:
            mask = np.asarray(picture.convert("L")) > 0
        found = shapes(mask.view(np.uint8), mask, transform=Affine.translation(*points[0] // 1))
        return shapely.MultiPolygon([shapely.geometry.shape(outline) for outline, _ in found])
    raise InputError(f"{path} has a shape of the unknown type {kind!r}. Draw it as a polygon.")


def read_roi_xml(path: Path) -> Features:
    """A feature for each shape of each region. With no CRS, they are in pixels."""
    with reading(path, "ENVI's regions of interest"):
        regions = read_xml(path, MAX_ROI_XML_BYTES).findall("{*}Region")
        if not regions:
            raise InputError(f"{path} is XML but holds no ENVI regions of interest. Export them.")
        names, geometries, systems = [], [], set()
        colours: dict[str, Colour | None] = {}
        for region in regions:
            name = region.attrib["name"].strip()
            if region.find("{*}PixelDef") is not None:
                raise InputError(
                    f"Region {name} of {path} is a list of pixels, whose order of row and column "
                    "is not documented. In ENVI, export the regions as a classification image."
                )
            colours.setdefault(name, parse_colour(region.get("color", "")))
            found = []
            for element in region.iterfind("{*}GeometryDef/*"):
                if _tag(element) == "CoordSysStr":
                    systems.add(re.sub("(?i)^none$", "", (element.text or "").strip()))
                else:
                    found.append(_roi_shape(path, element))
            geometries += found or [None]
            names += [name] * (len(found) or 1)
    if len(systems) > 1:
        raise InputError(f"The regions of {path} differ in CRS. Export them from one image.")
    features = Features(path, ["class"], lambda _: names, colours=colours)
    crs, drawn = "".join(systems), np.array(geometries, object)
    return replace(features, on_map=drawn, crs=crs) if crs else replace(features, in_pixels=drawn)


def _roi_shape(path: Path, element: Element) -> shapely.Geometry | None:
    kind = _tag(element)
    lines = [
        np.array((one.text or "").replace(",", " ").split(), float).reshape(-1, 2)
        for one in element.iterfind(".//{*}Coordinates")
    ]
    if kind == "Polygon":  # its exterior comes before its holes
        return shapely.Polygon(lines[0], lines[1:]) if lines and len(lines[0]) > 2 else None
    if kind in ("Point", "MultiPoint"):
        return shapely.MultiPoint(np.concatenate(lines))
    if kind in ("LineString", "Polyline"):
        return shapely.MultiLineString([line for line in lines if len(line) > 1])
    raise InputError(f"{path} has a shape of the unknown type {kind!r}. Export it as a shapefile.")


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]
