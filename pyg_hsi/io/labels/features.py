"""Polygons and points with their classes, from GeoJSON or, through pyogrio, any vector format."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import shapely

from pyg_hsi.data.classes import MAX_CODE, ClassTable
from pyg_hsi.errors import InputError
from pyg_hsi.io.crs import wkt
from pyg_hsi.io.raster import reading
from pyg_hsi.io.text import check_size

MAX_GEOJSON_BYTES = 2**29

Fields = dict[str, dict[int, object]]
"""Each field's values, by the number of their feature."""


@dataclass(frozen=True, eq=False)
class Features:
    """The features of one layer."""

    path: Path
    geometries: np.ndarray
    """Each feature's shapely geometry, or None."""
    index: np.ndarray
    """Each feature's position in ``classes``, or -1."""
    classes: ClassTable
    crs: str | None


def read_features(
    path: Path, field: str | None, layer: str | None, zero_is_class: bool
) -> Features:
    """Read a layer, taking each feature's class from ``field``."""
    is_json = path.suffix.lower() in (".geojson", ".json")
    with reading(path, "GeoJSON" if is_json else "a vector file"):
        geometries, fields, crs = _geojson(path) if is_json else _ogr(path, field, layer)
    if not shapely.get_num_coordinates(geometries).any():
        raise InputError(f"{path} holds no polygons or points. Check that the layer was saved.")
    column = _column(path, fields, field)
    values = [_plain(column.get(number)) for number in range(len(geometries))]
    index, classes = _classes(path, values, zero_is_class)
    try:
        return Features(path, geometries, index, classes, crs and wkt(crs))
    except ValueError as error:
        raise InputError(f"{path} names an unknown CRS, {crs!r}. Give an EPSG code.") from error


def _geojson(path: Path) -> tuple[np.ndarray, Fields, str | None]:
    check_size(path, MAX_GEOJSON_BYTES, "GeoJSON")
    content = json.loads(path.read_bytes())
    kind = content.get("type") if isinstance(content, dict) else None
    if kind not in ("Feature", "FeatureCollection"):
        raise InputError(f"{path} is JSON but holds no GeoJSON features. Export it from a GIS.")
    features = [content] if kind == "Feature" else content["features"]
    fields: Fields = defaultdict(dict)
    for number, feature in enumerate(features):
        for key, value in (feature.get("properties") or {}).items():
            fields[key][number] = value
    geometries = np.array([_geometry(feature.get("geometry")) for feature in features], object)
    crs = content["crs"]["properties"]["name"] if content.get("crs") else None
    # The standard says degrees, but people also write a scene's own coordinates.
    if not crs and not (np.abs(shapely.get_coordinates(geometries)) > (360, 90)).any():
        crs = "EPSG:4326"
    return geometries, fields, crs or None


def _geometry(geojson: dict[str, object] | None) -> shapely.Geometry | None:
    try:
        return shapely.geometry.shape(geojson) if geojson else None
    except (ValueError, shapely.errors.GEOSException):  # too few vertices, as a stray click leaves
        return None


def _ogr(path: Path, field: str | None, layer: str | None) -> tuple[np.ndarray, Fields, str | None]:
    try:
        import pyogrio
    except ImportError as error:
        raise InputError(f"Reading {path} needs pyogrio: pip install 'pyg-hsi[vector]'.") from error
    source = path.absolute()
    layers = [name for name, kind in pyogrio.list_layers(source) if kind is not None]
    prefix = next((f"{name}/" for name in layers if (field or "").startswith(f"{name}/")), "")
    found = [name for name in layers if (prefix[:-1] or layer) in (None, name)]
    if len(found) > 1:
        found = [name for name in found if field in pyogrio.read_info(source, name)["fields"]]
    if len(found) != 1:
        raise InputError(
            f"{path} has the layers {', '.join(layers) or '(none)'}. Choose one with "
            "--field LAYER/FIELD."
        )
    meta, _, wkb, columns = pyogrio.raw.read(source, found[0], force_2d=True)
    fields = {prefix + k: dict(enumerate(one.tolist())) for k, one in zip(meta["fields"], columns)}
    crs = meta["crs"] if meta["crs"] and "Undefined" not in meta["crs"][:30] else None
    return shapely.from_wkb(wkb, "fix"), fields, crs


def _column(path: Path, fields: Fields, field: str | None) -> dict[int, object]:
    found = [key for key in fields if key == field]
    found = found or [key for key in fields if field and key.lower() == field.lower()]
    if len(found) == 1:
        return fields[found[0]]
    if not fields:
        raise InputError(f"The features of {path} have no fields. Add one that holds their class.")
    choices = []
    for key, column in islice(fields.items(), 100):
        values = map(_plain, column.values())
        distinct = list(dict.fromkeys(str(value)[:20] for value in values if value is not None))
        choices.append(f"{key} ({', '.join(distinct[:3])}{', ...' * (len(distinct) > 3)})")
    problem = f"has no field {field!r}" if field else "does not say which field holds the classes"
    raise InputError(f"{path} {problem}. Choose with --field (field=) from: {'; '.join(choices)}.")


def _plain(value: object) -> str | float | None:
    """A field's value as a number, as text without its margins, or as None if it is empty."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return None if math.isnan(value) else value
    return None if value is None else str(value).strip() or None


def _classes(
    path: Path, values: Sequence[str | float | None], zero_is_class: bool
) -> tuple[np.ndarray, ClassTable]:
    given = {value for value in values if value is not None}
    if all(
        not isinstance(value, str) or re.fullmatch(r"-?\d{1,9}(\.0*)?", value) for value in given
    ):
        for value in given:
            if not float(value).is_integer() or float(value) > MAX_CODE:
                raise InputError(
                    f"A class in {path} is {value}, but codes are whole numbers up to "
                    f"{MAX_CODE:,}. Choose another --field."
                )
        codes = {value: int(float(value)) for value in given if float(value) >= 1 - zero_is_class}
        classes = ClassTable.from_codes(codes.values())
    else:
        numbers = {name: code for code, name in enumerate(sorted(set(map(str, given))), 1)}
        codes = {value: numbers[str(value)] for value in given}
        names = {code: name for name, code in numbers.items()}
        classes = ClassTable.from_codes(names, names, numbered_here=True)
    places = {value: classes.codes.index(code) for value, code in codes.items()} | {None: -1}
    return np.array([places.get(value, -1) for value in values], np.int16), classes
