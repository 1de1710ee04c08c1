"""Polygons, lines and points with their fields, as every reader of shapes returns them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np
import shapely

from pyg_hsi.data.classes import Colour
from pyg_hsi.errors import InputError
from pyg_hsi.io.tables import heading_key

DEGREES = "EPSG:4326"

type Value = str | float | None


@dataclass(frozen=True, eq=False)
class Features:
    """The features of one file. They are placed on the map, in pixels, or both."""

    path: Path
    fields: Sequence[str]
    read_field: Callable[[str], Sequence[object]]
    on_map: np.ndarray | None = None
    """Each feature's shapely geometry, or None, in ``crs``."""
    crs: str | None = None
    in_pixels: np.ndarray | None = None
    """Likewise, with x in columns and y in rows from the image's top left corner."""
    shape: tuple[int, int] | None = None
    """The height and width of the image that they were drawn on."""
    colours: Mapping[str, Colour | None] = field(default_factory=dict)
    """By class name, in the file's order, if the file lists its classes."""
    overpaints: bool = False
    """Whether a later feature covers an earlier one, as in a paint program."""

    @property
    def is_empty(self) -> np.ndarray:
        """For each feature, whether it has no geometry."""
        given = [one for one in (self.on_map, self.in_pixels) if one is not None]
        return ~np.any(shapely.get_num_coordinates(given), axis=0)

    def values(self, name: str) -> list[Value]:
        """Each feature's value of a field: a number, text without margins, or None if empty."""
        return list(map(_plain, self.read_field(name)))

    def find_field(self, *names: str) -> str | None:
        """The field with the first of these names, but for letter case and punctuation."""
        keys = {heading_key(name): name for name in reversed(self.fields)}
        found = (name if name in self.fields else keys.get(heading_key(name)) for name in names)
        return next(filter(None, found), None)

    def choose_field(self, name: str | None, *others: str) -> str:
        """As :meth:`find_field`, but list the fields if there is none."""
        if found := self.find_field(*filter(None, (name, *others))):
            return found
        if not self.fields:
            raise InputError(
                f"The features of {self.path} have no fields. Add one that holds their class."
            )
        choices = []
        for key in islice(self.fields, 30):
            given = (str(value)[:20] for value in self.values(key) if value is not None)
            distinct = list(dict.fromkeys(given))
            choices.append(f"{key} ({', '.join(distinct[:3])}{', ...' * (len(distinct) > 3)})")
        problem = f"has no field {name!r}" if name else "does not say which field holds the classes"
        raise InputError(
            f"{self.path} {problem}. Choose with --field (field=) from: {'; '.join(choices)}."
        )


def could_be_degrees(geometries: np.ndarray) -> bool:
    """Whether all coordinates are within the range of longitudes and latitudes."""
    return not (np.abs(shapely.get_coordinates(geometries)) > (360, 90)).any()


def rows_downwards(geometries: np.ndarray) -> np.ndarray:
    """Geometries in pixels. QGIS shows an image that has no georeference at negative y."""
    twice_below = (shapely.get_coordinates(geometries)[:, 1] < 0).sum() * 2
    if twice_below > shapely.get_num_coordinates(geometries).sum():
        return shapely.transform(geometries, lambda xy: xy * (1, -1))
    return geometries


def _plain(value: object) -> Value:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return None if math.isnan(value) else value
    return None if value is None else str(value).strip() or None
