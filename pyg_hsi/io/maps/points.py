"""Pixels as points with an empty class column, to be filled in with a GIS or a spreadsheet."""

import csv
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from types import ModuleType

import numpy as np
from numpy.typing import ArrayLike

from pyg_hsi.data.scene import Georeference, Scene
from pyg_hsi.errors import InputError
from pyg_hsi.io.crs import convert, matrix
from pyg_hsi.io.marks import Kind, mark
from pyg_hsi.io.outputs import Output, check_outputs, open_output
from pyg_hsi.io.tables import csv_text

_ENDINGS = ".gpkg", ".geojson", ".csv"
_LAST_FIELDS = "column", "y", "latitude"
_AS_QGIS_DRAWS_A_BARE_GRID = Georeference((1, 0, 0, 0, -1, 0))

type Fields = dict[str, np.ndarray]


class _Points(Output):
    @property
    def was_written(self) -> bool:
        """Points into which someone has typed are their work, and no longer our output."""
        with suppress(OSError, ValueError, LookupError, TypeError, RuntimeError, csv.Error):
            records = _read_records(self.path)
            fields = list(records[0])
            is_ours = fields[:2] == ["id", "class"] and fields[-1] in _LAST_FIELDS
            return is_ours and not any(record["class"] for record in records)
        return False


def check_points(path: str | Path, inputs: Iterable[Path] = (), overwrite: bool = False) -> None:
    """Refuse, before any work, points that could not be written or would cost a file."""
    path = Path(path)
    if path.suffix.lower() not in _ENDINGS:
        raise InputError(f"Cannot write points to {path}. End it in .gpkg, .geojson or .csv.")
    if path.suffix.lower() == ".gpkg":
        _pyogrio()
    check_outputs([_Points(path, Kind.POINTS)], inputs, overwrite)


def write_points(
    path: str | Path,
    scene: Scene,
    rows: ArrayLike,
    columns: ArrayLike,
    attributes: Mapping[str, ArrayLike] | None = None,
    overwrite: bool = False,
) -> None:
    """Write the centres of some pixels, for ``read_labels`` to take back once they have classes.

    Each has an ``id`` from 1, an empty ``class``, the ``attributes``, its ``row`` and ``column``,
    and its ``longitude`` and ``latitude``, or ``x`` and ``y`` if its CRS does not give them.

    Args:
        path: Ends in ``.gpkg``, ``.geojson`` or ``.csv``.
        scene: Gives the grid.
        rows, columns: Of each pixel, from 0.
        attributes: By name, more values for each pixel.
        overwrite: Replace a file even if it is not earlier points that nobody has filled in.

    Example:
        >>> write_points("check.csv", Scene(np.ones((4, 5, 3))), rows=[2], columns=[3])
        >>> Path("check.csv").read_text().split()
        ['id,class,row,column', '1,,2,3']
    """
    check_points(path, scene.files, overwrite)
    rows, columns = np.asarray(rows), np.asarray(columns)
    fields = {"id": np.arange(1, len(rows) + 1), "class": np.full(len(rows), None)}
    fields |= {name: np.asarray(values) for name, values in (attributes or {}).items()}
    fields |= {"row": rows, "column": columns}
    grid = scene.georeference or _AS_QGIS_DRAWS_A_BARE_GRID
    points = matrix(grid)[:2] @ [columns + 0.5, rows + 0.5, np.ones(len(rows))]
    degrees = _degrees(points, grid.crs)
    if degrees is not None:
        fields |= dict(zip(("longitude", "latitude"), degrees))
    elif scene.georeference:
        fields |= dict(zip("xy", points))
    match Path(path).suffix.lower():
        case ".gpkg":
            content = _geopackage(fields, points, grid.crs, layer=Path(path).stem)
        case ".geojson":
            content = _geojson(fields, points if degrees is None else degrees).encode()
        case _:
            content = csv_text([list(fields), *_rows(fields)]).encode()
    with open_output(path, Kind.POINTS, overwrite=True) as partial:
        partial.write_bytes(content)


def _degrees(points: np.ndarray, crs: str | None) -> np.ndarray | None:
    """Longitudes and latitudes to a tenth of a millimetre, if the CRS leads to them."""
    if crs:
        with suppress(InputError):
            degrees = convert(points, crs, "EPSG:4326").round(9)
            return degrees if np.isfinite(degrees).all() else None
    return None


def _rows(fields: Fields) -> list[tuple[object, ...]]:
    return list(zip(*(values.tolist() for values in fields.values())))


def _geojson(fields: Fields, points: np.ndarray) -> str:
    features = [
        {
            "type": "Feature",
            "properties": dict(zip(fields, row)),
            "geometry": {"type": "Point", "coordinates": point},
        }
        for row, point in zip(_rows(fields), points.T.tolist())
    ]
    collection = {"type": "FeatureCollection", "description": mark(Kind.POINTS)}
    return json.dumps(collection | {"features": features}, indent=1)


def _geopackage(fields: Fields, points: np.ndarray, crs: str | None, layer: str) -> bytes:
    import shapely

    _pyogrio().raw.write(
        file := BytesIO(),
        shapely.to_wkb(shapely.points(points.T)),
        list(fields.values()),
        list(fields),
        layer=layer,
        driver="GPKG",
        geometry_type="Point",
        crs=crs,
        layer_metadata={"DESCRIPTION": mark(Kind.POINTS)},
        dataset_options={"VERSION": "1.2"},  # an older GDAL warns of a later version
    )
    return file.getvalue()


def _read_records(path: Path) -> list[dict[str, object]]:
    match path.suffix.lower():
        case ".gpkg":
            [(layer, _)] = _pyogrio().list_layers(path.absolute())
            meta, _, _, columns = _pyogrio().raw.read(path.absolute(), layer)
            return [dict(zip(meta["fields"], row)) for row in zip(*columns)]
        case ".geojson":
            return [feature["properties"] for feature in json.loads(path.read_bytes())["features"]]
        case _:
            return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def _pyogrio() -> ModuleType:
    try:
        import pyogrio
    except ImportError as error:
        raise InputError("A GeoPackage needs pyogrio: pip install 'pyg-hsi[vector]'.") from error
    return pyogrio
