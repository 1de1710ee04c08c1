"""Find the pixels of a scene that features lie on."""

import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PureWindowsPath

import numpy as np
import shapely
from rasterio import Affine
from rasterio.features import rasterize

from pyg_hsi.data.scene import Scene
from pyg_hsi.errors import InputError
from pyg_hsi.io.crs import convert
from pyg_hsi.io.labels.features import DEGREES, Features, could_be_degrees
from pyg_hsi.io.raster import describe_shape
from pyg_hsi.io.scene_lists import scene_name


@dataclass(frozen=True, eq=False)
class Placed:
    """The single points, lines and polygons that meet a scene."""

    parts: np.ndarray
    owners: np.ndarray
    """The number of each part's feature."""
    grid: Affine
    """From the scene's columns and rows to the parts' coordinates."""
    shape: tuple[int, ...]

    def pixels(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Those of the ``chosen`` parts whose middle is on a pixel, with its row and column."""
        middles = shapely.get_coordinates(shapely.point_on_surface(self.parts[chosen]))
        # A point on the corner of a pixel is in it, whatever the rounding error.
        inverse = np.reshape(tuple(~self.grid)[:6], (2, 3))
        columns, rows = np.floor(inverse[:, :2] @ middles.T + inverse[:, 2:] + 1e-6).astype(int)
        inside = (rows >= 0) & (rows < self.shape[0]) & (columns >= 0) & (columns < self.shape[1])
        return chosen[inside], rows[inside], columns[inside]

    def draw(self, ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The features of the highest and of the lowest rank on each pixel, or -1.

        A polygon is on the pixels whose centres it holds or, if there are none, on the one that
        holds it.
        """
        order = np.argsort(ranks[self.owners], kind="stable")
        is_point = shapely.get_dimensions(self.parts) == 0
        extended = order[~is_point[order]]
        outlines = map(json.loads, shapely.to_geojson(self.parts[extended]))
        shapes = list(zip(outlines, self.owners[extended].tolist()))
        top, bottom = (np.full(self.shape, -1, np.int32) for _ in range(2))
        is_drawn = np.zeros(len(ranks) + 1, bool)
        if shapes:
            is_drawn[rasterize(shapes, out=top, transform=self.grid)] = True
            is_drawn[rasterize(shapes[::-1], out=bottom, transform=self.grid)] = True
        spots, rows, columns = self.pixels(order[(is_point | ~is_drawn[self.owners])[order]])
        for layer, sign in ((top, 1), (bottom, -1)):
            owners, at = self.owners[spots][::sign], (rows[::sign], columns[::sign])
            wins = (layer[at] < 0) | (sign * ranks[owners] > sign * ranks[layer[at]])
            layer[at[0][wins], at[1][wins]] = owners[wins]
        return top, bottom


class Locator:
    """Finds the features on each of many scenes, reprojecting them once for each CRS."""

    def __init__(self, features: Features, is_one_scene: bool = False) -> None:
        self.features = features
        self._tree = cache(self._build_tree)
        self._by_scene: dict[str, list[int]] = defaultdict(list)
        if field := features.find_field("scene", "image", "filename", "file"):
            for number, value in enumerate(features.values(field)):
                self._by_scene[PureWindowsPath(str(value or "")).name].append(number)
        if is_one_scene and len(self._by_scene) == 1:  # it may have been renamed or converted
            self._by_scene.clear()

    def on(self, scene: Scene) -> Placed:
        """What lies on the scene: by georeference if both have one, and else by pixel."""
        features, place = self.features, scene.georeference
        if place and features.on_map is not None:
            grid = Affine(*place.transform[:6])
            placed = _query(*self._tree(True, features.crs, place.crs), grid, scene)
            if not len(placed.parts) and not features.crs and could_be_degrees(features.on_map):
                return _query(*self._tree(True, DEGREES, place.crs), grid, scene)
            return placed
        if features.in_pixels is None:
            raise InputError(
                f"{scene.name} has no georeference, so the features of {features.path} cannot be "
                "placed on it. Give a raster of the scene's size, or points by row and column."
            )
        if features.shape and features.shape != scene.shape[:2]:
            raise InputError(
                f"{features.path} was drawn on an image of {describe_shape(features.shape)}, but "
                f"{scene.name} is {describe_shape(scene.shape[:2])}. Draw on a picture of the "
                "scene's own size."
            )
        if not self._by_scene:
            return _query(*self._tree(False, None, None), Affine.identity(), scene)
        # A row and a column are on every scene, so a field says which one is meant.
        path = Path(scene.name)
        names = {"", path.name, scene_name(path), f"{path.parent.name}_{scene_name(path)}"}
        own = np.array(sorted(n for name in names for n in self._by_scene.get(name, ())), int)
        parts, owners = _single_parts(features.in_pixels[own])
        return _query(shapely.STRtree(parts), own[owners], Affine.identity(), scene)

    def _build_tree(
        self, on_map: bool, source: str | None, target: str | None
    ) -> tuple[shapely.STRtree, np.ndarray]:
        geometries = self.features.on_map if on_map else self.features.in_pixels
        parts, owners = _single_parts(np.asarray(geometries))
        return shapely.STRtree(_reproject(parts, source, target)), owners


def _query(tree: shapely.STRtree, owners: np.ndarray, grid: Affine, scene: Scene) -> Placed:
    outline = shapely.box(0, 0, scene.width, scene.height)
    outline = shapely.affinity.affine_transform(outline, grid.to_shapely())
    near = np.sort(tree.query(outline, "intersects"))
    return Placed(tree.geometries[near], owners[near], grid, scene.shape[:2])


def _single_parts(geometries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    parts, owners = geometries, np.arange(len(geometries))
    while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
        parts, wholes = shapely.get_parts(parts, return_index=True)
        owners = owners[wholes]
    kept = shapely.get_num_coordinates(parts) > 0
    return parts[kept], owners[kept]


def _reproject(parts: np.ndarray, source: str | None, target: str | None) -> np.ndarray:
    """The parts in another CRS, with None for those beyond its reach."""
    vertices, wholes = shapely.get_coordinates(parts, return_index=True)
    vertices = convert(vertices.T, source, target).T
    parts = shapely.set_coordinates(parts.copy(), np.nan_to_num(vertices))
    parts[wholes[~(np.abs(vertices) < 1e12).all(1)]] = None
    return parts
