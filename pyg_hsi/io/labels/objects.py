"""Crowns, fields or grains: a raster of their ids or a vector file, on a scene's grid."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pyg_hsi.data.scene import Scene
from pyg_hsi.errors import InputError
from pyg_hsi.io.formats.registry import check_file, open_raster
from pyg_hsi.io.labels.names import LabelOptions
from pyg_hsi.io.labels.rasters import read_layer
from pyg_hsi.io.labels.read import has_features
from pyg_hsi.io.raster import Wanted
from pyg_hsi.io.scene_lists import SceneEntry, match_folder

if TYPE_CHECKING:
    from pyg_hsi.io.labels.features import Value
    from pyg_hsi.io.labels.locate import Locator

_ID_FIELDS = "id", "object", "object_id", "fid", "name"


@dataclass(frozen=True, eq=False)
class Objects:
    """The objects that have a pixel in a scene."""

    index: np.ndarray
    """int32 ``[height, width]``: each pixel's position in ``ids``, or -1."""
    ids: list[int | str]


class ObjectSource:
    """Reads the objects of one scene after another.

    Args:
        path: A raster whose values above 0 are ids, a file of polygons, or a folder with one of
            these for each scene.
        field: The polygons' id. Polygons that share one are one object. By default it is a field
            such as ``id`` if that tells them all apart, and else their number from 1.
    """

    def __init__(self, path: str | Path, field: str | None = None) -> None:
        self.path, self.field = Path(path).expanduser(), field
        self._files: dict[SceneEntry, Path] = {}
        self._features = lru_cache(1)(self._read_features)

    def files(self, entries: list[SceneEntry]) -> list[Path]:
        """Each scene's file."""
        if not self.path.is_dir():
            check_file(self.path)
            return [self.path] * len(entries)
        if new := [entry for entry in entries if entry not in self._files]:
            self._files.update(zip(new, match_folder(new, self.path, "objects")))
        return [self._files[entry] for entry in entries]

    def read(self, scene: Scene, entry: SceneEntry) -> Objects:
        """The objects on the scene's grid, in order of id or as the file lists them."""
        [path] = self.files([entry])
        return self._draw(path, scene) if has_features(path) else self._read_raster(path, scene)

    def _read_raster(self, path: Path, scene: Scene) -> Objects:
        raster = open_raster(path, Wanted("labels", self.field, grid=scene.shape[:2]))
        _, values, covered = read_layer(raster, scene)
        # As with classes, 0 is an id where the file has another value for "nothing".
        has_zero = bool(raster.nodata) and bool((values == raster.nodata).any())
        inside = covered & (values >= 0 if has_zero else values > 0) & (values != raster.nodata)
        numbers, index = _renumber(values, inside)
        if (numbers != np.floor(numbers.astype(float))).any():
            raise InputError(f"{path} holds fractions, but the ids of objects are whole numbers.")
        return Objects(index, [int(number) for number in numbers.tolist()])

    def _draw(self, path: Path, scene: Scene) -> Objects:
        locator, ids, places, ranks = self._features(path)
        top, _ = locator.on(scene).draw(ranks)
        numbers, index = _renumber(places[top], top >= 0)
        return Objects(index, [ids[number] for number in numbers])

    def _read_features(
        self, path: Path
    ) -> "tuple[Locator, list[int | str], np.ndarray, np.ndarray]":
        """The features, the distinct ids, each feature's place among them, and its rank."""
        import shapely

        from pyg_hsi.io.labels.locate import Locator
        from pyg_hsi.io.labels.vectors import read_features

        features = read_features(path, LabelOptions(self.field))
        if features.is_empty.all():
            raise InputError(f"{path} holds no polygons. Check that the layer was saved.")
        name = features.choose_field(self.field) if self.field else features.find_field(*_ID_FIELDS)
        values: "list[Value]" = features.values(name) if name else [None]
        if self.field and None in values:
            raise InputError(
                f"Feature {values.index(None) + 1} of {path} has no {name}. Fill it in."
            )
        if not self.field and (None in values or len(set(values)) < len(values)):
            values = list(range(1, len(features.is_empty) + 1))
        numbers = {value: place for place, value in enumerate(dict.fromkeys(values))}
        ids = [str(v) if isinstance(v, str | None) or v % 1 else int(v) for v in numbers]
        # Where polygons overlap the smaller wins, so that a crown inside a larger one is kept.
        areas = shapely.area(features.in_pixels if features.on_map is None else features.on_map)
        places = np.array([*(numbers[value] for value in values), -1], np.int32)
        return Locator(features), ids, places, -np.nan_to_num(areas)


def _renumber(values: np.ndarray, inside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values that are ``inside``, and each pixel's position among them or -1."""
    given = values[inside]
    # Objects come in runs of equal pixels, so only the first of each run is sorted.
    starts = np.flatnonzero(np.r_[len(given) > 0, given[1:] != given[:-1]])
    distinct, places = np.unique(given[starts], return_inverse=True)
    index = np.full(values.shape, -1, np.int32)
    index[inside] = places.astype(np.int32).repeat(np.diff(starts, append=len(given)))
    return distinct, index
