"""Polygons and points with their classes, from GeoJSON or, through pyogrio, any vector format."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pyg_hsi.data.classes import MAX_CODE, ClassTable
from pyg_hsi.errors import InputError
from pyg_hsi.io.crs import wkt
from pyg_hsi.io.labels.geometry import Shapes
from pyg_hsi.io.raster import reading


@dataclass(frozen=True, eq=False)
class Features:
    """The features of one layer."""

    path: Path
    shapes: Shapes
    index: np.ndarray
    """Each feature's position in ``classes``, or -1."""
    classes: ClassTable
    crs: str | None


def read_features(
    path: Path, field: str | None, layer: str | None, zero_is_class: bool
) -> Features:
    is_json = path.suffix.lower() in (".geojson", ".json")
    with reading(path, "GeoJSON" if is_json else "a vector file"):
        shapes, columns, crs = _geojson(path) if is_json else _ogr(path, field, layer)
    if not len(shapes.kinds):
        raise InputError(f"{path} holds no polygons or points. Check that the layer was saved.")
    if is_json and crs is None:
        # The standard says degrees, but people also write a scene's own coordinates.
        crs = "EPSG:4326" if (np.abs(shapes.vertices).max(1) <= (360, 90)).all() else None
    values = [_plain(value) for value in _column(path, columns, field)]
    index, classes = _classes(path, values, zero_is_class)
    try:
        return Features(path, shapes, index, classes, crs and wkt(crs))
    except ValueError as error:
        raise InputError(f"{path} names an unknown CRS, {crs!r}. Give an EPSG code.") from error


def _geojson(path: Path) -> tuple[Shapes, dict[str, list[Any]], str | None]:
    content = json.loads(path.read_bytes())
    kind = content.get("type") if isinstance(content, dict) else None
    if kind not in ("Feature", "FeatureCollection"):
        raise InputError(f"{path} is JSON but holds no GeoJSON features. Export it from a GIS.")
    features = [content] if kind == "Feature" else content["features"]
    rows = [feature.get("properties") or {} for feature in features]
    keys = dict.fromkeys(key for row in rows for key in row)
    columns = {key: [row.get(key) for row in rows] for key in keys}
    crs = (content["crs"]["properties"]["name"] or None) if content.get("crs") else None
    return Shapes.from_geojson(feature.get("geometry") for feature in features), columns, crs


def _ogr(path: Path, field: str | None, layer: str | None) -> tuple[Shapes, dict, str | None]:
    try:
        import pyogrio
        import shapely
    except ImportError as error:
        raise InputError(
            f"Reading {path} needs pyogrio and shapely: pip install 'pyg-hsi[vector]'. "
            "GeoJSON needs neither."
        ) from error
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
    meta, _, geometries, fields = pyogrio.raw.read(source, found[0], force_2d=True)
    columns = {prefix + key: values.tolist() for key, values in zip(meta["fields"], fields)}
    crs = meta["crs"] if meta["crs"] and "Undefined" not in meta["crs"][:30] else None
    return Shapes.from_shapely(shapely.from_wkb(geometries, "fix")), columns, crs


def _column(path: Path, columns: Mapping[str, list[Any]], field: str | None) -> list[Any]:
    found = [key for key in columns if key == field]
    found = found or [key for key in columns if field and key.lower() == field.lower()]
    if len(found) == 1:
        return columns[found[0]]
    if not columns:
        raise InputError(f"The features of {path} have no fields. Add one that holds their class.")
    choices = []
    for key, values in columns.items():
        distinct = list(dict.fromkeys(str(v)[:20] for v in map(_plain, values) if v is not None))
        choices.append(f"{key} ({', '.join(distinct[:3])}{', ...' * (len(distinct) > 3)})")
    problem = f"has no field {field!r}" if field else "does not say which field holds the classes"
    raise InputError(f"{path} {problem}. Choose with --field (field=) from: {'; '.join(choices)}.")


def _plain(value: Any) -> str | float | None:
    """A field's value as a number, as text without its margins, or as None if it is empty."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return None if math.isnan(value) else value
    return None if value is None else str(value).strip() or None


def _classes(
    path: Path, values: Sequence[Any], zero_is_class: bool
) -> tuple[np.ndarray, ClassTable]:
    given = set(values) - {None}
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
    places = {value: classes.codes.index(code) for value, code in codes.items()}
    return np.array([places.get(value, -1) for value in values], np.int16), classes
