"""The ``.aux.xml`` file in which GDAL and QGIS look for a raster's class names."""

import json
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from pyg_hsi.data.classes import ClassTable
from pyg_hsi.data.scene import Georeference
from pyg_hsi.io.raster import Legend, Raster, reading
from pyg_hsi.io.text import read_xml

MAX_SIDECAR_BYTES = 2**25
TABLE_TAG = "PYG_HSI_CLASSES"
MAX_LISTED_CODE = 2**16 - 1
"""Category names and palettes are lists by code, so they stop here."""

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# The roles that GDAL gives to an attribute table's columns.
_NAME, _VALUE, _RED, _GREEN, _BLUE = "2", "5", "6", "7", "8"


def sidecar_of(path: Path) -> Path:
    return path.with_name(path.name + ".aux.xml")


def format_table(classes: ClassTable) -> str:
    """The whole class table as the text of one tag."""
    return json.dumps(vars(classes))


def parse_table(text: str) -> Legend:
    table = json.loads(text)
    codes = table["codes"]
    colours = {code: (r, g, b) for code, (r, g, b) in zip(codes, table["colours"])}
    return Legend(dict(zip(codes, table["names"])), colours, table["numbered_here"])


def format_sidecar(classes: ClassTable | None, georeference: Georeference | None) -> bytes:
    """A sidecar with the classes, and with a georeference for formats that cannot hold one."""
    root = Element("PAMDataset")
    if georeference:
        a, b, c, d, e, f = map(float, georeference.transform[:6])
        SubElement(root, "GeoTransform").text = ", ".join(map(repr, (c, a, b, f, d, e)))
        if georeference.crs:
            SubElement(root, "SRS").text = georeference.crs
    if classes is not None:
        SubElement(SubElement(root, "Metadata"), "MDI", key=TABLE_TAG).text = format_table(classes)
        band = SubElement(root, "PAMRasterBand", band="1")
        SubElement(band, "NoDataValue").text = str(classes.nodata)
        if (last := max(classes.codes, default=0)) <= MAX_LISTED_CODE:
            names, listed = dict(zip(classes.codes, classes.names)), Element("CategoryNames")
            for code in range(last + 1):
                SubElement(listed, "Category").text = _NOT_XML.sub(" ", names.get(code, ""))
            band.append(listed)
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8")


def with_sidecar(raster: Raster) -> Raster:
    """Add the class names, colours and nodata of a one-band raster's sidecar, if it has one."""
    paths = filter(Path.is_file, map(sidecar_of, raster.files[:2]))
    if raster.cube.shape[2] > 1 or (path := next(paths, None)) is None:
        return raster
    with reading(path, "GDAL's XML"):
        root = read_xml(path, MAX_SIDECAR_BYTES)
        if table := root.findtext(f"Metadata/MDI[@key='{TABLE_TAG}']"):
            legend = parse_table(table)
        else:
            legend = _merge(raster.legend, root)
        nodata = root.findtext("PAMRasterBand/NoDataValue")
        return replace(
            raster,
            files=tuple(dict.fromkeys([*raster.files, path])),
            legend=legend,
            nodata=float(nodata) if nodata else raster.nodata,
        )


def _merge(legend: Legend, root: Element) -> Legend:
    categories = root.iterfind("PAMRasterBand/CategoryNames/Category")
    names = {code: category.text for code, category in enumerate(categories) if category.text}
    colours = dict(legend.colours)
    fields = root.findall(".//GDALRasterAttributeTable/FieldDefn")
    # Many programs leave the roles unset: then the first text column names the classes.
    roles = [
        _VALUE if field.findtext("Name", "").lower() == "value"
        else _NAME if field.findtext("Type") == "2"
        else field.findtext("Usage")
        for field in fields
    ]  # fmt: skip
    for number, row in enumerate(root.iterfind(".//GDALRasterAttributeTable/Row")):
        cells = dict(reversed([(role, cell.text or "") for role, cell in zip(roles, row)]))
        code = int(float(cells.get(_VALUE, number)))
        if cells.get(_NAME):
            names[code] = cells[_NAME]
        if all(cells.get(role, "").isdigit() for role in (_RED, _GREEN, _BLUE)):
            colours[code] = int(cells[_RED]), int(cells[_GREEN]), int(cells[_BLUE])
    return replace(legend, names=legend.names | names, colours=colours)
