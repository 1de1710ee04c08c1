"""Points in a table, by longitude and latitude, by map coordinates, or by row and column."""

from pathlib import Path

import numpy as np
import shapely

from pyg_hsi.errors import InputError
from pyg_hsi.io.labels.features import DEGREES, Features, rows_downwards
from pyg_hsi.io.tables import COORDINATES, POINT_HEADINGS, Table, heading_key, read_table


def read_point_table(path: Path) -> Features:
    """A point for each row. Of several pairs of coordinates, the scene decides which are used."""
    table = read_table(path, COORDINATES, POINT_HEADINGS)
    if not table.rows:
        raise InputError(f"{path} lists no points. Add a row for each.")
    if "row" in table.roles and "column" not in table.roles:  # ENVI's line and sample
        keys = list(map(heading_key, table.headings))
        table.roles.update({"column": [keys.index("sample")]} if "sample" in keys else {})
    degrees, projected = _points(table, "longitude", "latitude"), _points(table, "x", "y")
    pixels = _points(table, "column", "row")
    if degrees is None and pixels is None:
        if projected is None:
            raise InputError(
                f"{path} has no pair of coordinates among {', '.join(table.headings[:30])}. Head "
                "them longitude and latitude, x and y, or row and column."
            )
        pixels = rows_downwards(projected)
    return Features(
        path,
        [heading for heading in table.headings if heading],
        lambda heading: table.texts(table.headings.index(heading)),
        on_map=projected if degrees is None else degrees,
        crs=None if degrees is None else DEGREES,
        in_pixels=pixels,
    )


def _points(table: Table, x: str, y: str) -> np.ndarray | None:
    """The points of a pair of columns, with None for rows that lack a number."""
    if not {x, y} <= table.roles.keys():
        return None
    numbers = table.numbers(x, y)
    is_given = ~np.isnan(numbers).any(0)
    points = shapely.points(numbers.T)
    points[~is_given] = None
    return points if is_given.any() else None
