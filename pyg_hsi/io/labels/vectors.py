"""Read features: from a GIS's files here, and from annotation tools and tables by their modules."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from pyg_hsi.errors import InputError
from pyg_hsi.io.crs import wkt
from pyg_hsi.io.labels.annotations import read_labelme, read_roi_xml
from pyg_hsi.io.labels.features import DEGREES, Features, could_be_degrees, rows_downwards
from pyg_hsi.io.labels.names import LabelOptions
from pyg_hsi.io.labels.point_tables import read_point_table
from pyg_hsi.io.raster import reading
from pyg_hsi.io.tables import TABLE_ENDINGS
from pyg_hsi.io.text import check_size, read_text

MAX_JSON_BYTES = 2**29


def read_features(path: Path, options: LabelOptions) -> Features:
    """Read a file's features. In a file with several layers, the field may show which is meant."""
    ending = path.suffix.lower()
    if ending in (*TABLE_ENDINGS, ".txt"):
        features = read_point_table(path)
    elif ending == ".xml":
        features = read_roi_xml(path)
    elif ending in (".geojson", ".json"):
        features = _read_json(path, options.zero_is_class)
    else:
        with reading(path, "a vector file"):
            features = _with_pixels(_ogr(path, options.field, options.key))
    try:
        return replace(features, crs=features.crs and wkt(features.crs))
    except ValueError as error:
        raise InputError(
            f"{path} names an unknown CRS, {features.crs!r:.80}. Give an EPSG code."
        ) from error


def _read_json(path: Path, zero_is_class: bool) -> Features:
    with reading(path, "GeoJSON or a labelme file"):
        check_size(path, MAX_JSON_BYTES, "JSON")
        content = json.loads(read_text(path))
        if isinstance(content, dict) and "shapes" in content:
            return read_labelme(path, content, zero_is_class)
        kind = content.get("type") if isinstance(content, dict) else None
        if kind not in ("Feature", "FeatureCollection"):
            raise InputError(
                f"{path} is JSON but holds no GeoJSON features and no labelme shapes. Export it "
                "as one of these, or as PNG masks."
            )
        features = [content] if kind == "Feature" else content["features"]
        properties = [dict(feature.get("properties") or {}) for feature in features]
        fields = list(dict.fromkeys(key for one in properties for key in one))
        geometries = np.array([_geometry(one.get("geometry")) for one in features], object)
        crs = str(content["crs"]["properties"]["name"]) if content.get("crs") else None
        # The standard says degrees, but people also write a scene's own coordinates.
        crs = crs or (DEGREES if could_be_degrees(geometries) else None)
        return _with_pixels(
            Features(path, fields, lambda key: [p.get(key) for p in properties], geometries, crs)
        )


def _geometry(geojson: dict[str, object] | None) -> shapely.Geometry | None:
    try:
        return shapely.geometry.shape(geojson) if geojson else None
    except ValueError, shapely.errors.GEOSException:  # too few vertices, as a stray click leaves
        return None


def _ogr(path: Path, field: str | None, layer: str | None) -> Features:
    try:
        import pyogrio
    except ImportError as error:
        raise InputError(f"Reading {path} needs pyogrio: pip install 'pyg-hsi[vector]'.") from error
    source = str(path.absolute())
    if "!" in source or ";" in source:  # pyogrio cuts a path there, unless it is in GDAL's form
        source = f"/vsizip/{source}" if path.suffix.lower() == ".zip" else f"/vsisubfile/0,{source}"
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
    fields = {prefix + name: one.tolist() for name, one in zip(meta["fields"], columns)}
    crs = meta["crs"] if meta["crs"] and "Undefined" not in meta["crs"][:30] else None
    return Features(path, list(fields), fields.__getitem__, shapely.from_wkb(wkb, "fix"), crs)


def _with_pixels(features: Features) -> Features:
    """Let features lie on a scene that has no georeference, if their coordinates may be pixels.

    They may if there is no CRS. GeoJSON always has one, so there the features' fields must agree.
    """
    row, column = features.find_field("row"), features.find_field("column", "col")
    if features.crs and not (row and column):
        return features
    pixels = rows_downwards(np.asarray(features.on_map))
    if features.crs and row and column:
        corners = np.floor(shapely.bounds(pixels)[:, :2]).tolist()
        stated = zip(features.values(column), features.values(row))
        if not any(corner == [*place] for corner, place in zip(corners, stated)):
            return features
    return replace(features, in_pixels=pixels)
