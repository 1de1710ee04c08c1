"""Draw features on scenes' grids, and account for those that leave no label."""

import json
import logging
from collections.abc import Sequence
from functools import cache, partial

import numpy as np
import shapely
from rasterio import Affine
from rasterio.features import rasterize

from pyg_hsi.data.labels import Labels
from pyg_hsi.data.scene import Scene
from pyg_hsi.errors import InputError
from pyg_hsi.io.crs import convert
from pyg_hsi.io.labels.features import Features

logger = logging.getLogger(__name__)

# How far a feature got, in the scene where it got furthest.
_REASONS = (
    "without a class",
    "empty",
    "outside the scene",
    "on no pixel's centre of their own",
    "overlapping another class",
    "on invalid pixels",
)
_CLASSLESS, _EMPTY, _OUTSIDE, _SMALL, _OVERLAPPED, _INVALID, _USED = range(7)


def burn(features: Features, scenes: Sequence[Scene]) -> list[Labels]:
    """Labels on each scene. A polygon takes the pixels whose centres it holds."""
    parts, owners = _single_parts(features)
    if not len(parts):
        raise InputError(f"No feature of {features.path} has a class. Choose another --field.")
    status = np.where(features.index < 0, _CLASSLESS, _EMPTY).astype(np.int8)
    status[owners] = _OUTSIDE
    tree_in = cache(partial(_reproject, parts, features.crs))
    labels = []
    for scene in scenes:
        if scene.georeference is None:
            raise InputError(
                f"{scene.name} has no georeference, so the features of {features.path} cannot be "
                "placed on it. Give the labels as a raster of the scene's size."
            )
        tree, grid = tree_in(scene.georeference.crs), Affine(*scene.georeference.transform[:6])
        outline = shapely.box(0, 0, scene.width, scene.height)
        outline = shapely.affinity.affine_transform(outline, grid.to_shapely())
        near = np.sort(tree.query(outline, "intersects"))
        labels.append(_draw(features, tree.geometries[near], owners[near], scene, grid, status))
    counts = np.bincount(status, minlength=_USED)
    if lost := ", ".join(f"{n} {reason}" for n, reason in zip(counts, _REASONS) if n):
        logger.info("Of %d features in %s, left out %s.", len(status), features.path, lost)
    if not (status == _USED).any():
        raise InputError(
            f"No feature of {features.path} labels a pixel of {scenes[0].name}: {lost}. "
            "Check that they cover the same place, and that each declares its true CRS."
        )
    for place in np.setdiff1d(features.index[features.index >= 0], features.index[status == _USED]):
        reasons = " or ".join(_REASONS[n] for n in np.unique(status[features.index == place]))
        raise InputError(
            f"Class {features.classes.names[place]} of {features.path} has no pixel: its features "
            f"are {reasons}. Add features for it, or remove the class."
        )
    return labels


def _single_parts(features: Features) -> tuple[np.ndarray, np.ndarray]:
    """The points, lines and polygons that have a class, in its order, and each one's feature."""
    owners = np.argsort(features.index, kind="stable")
    parts = features.geometries[owners]
    while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
        parts, wholes = shapely.get_parts(parts, return_index=True)
        owners = owners[wholes]
    kept = (shapely.get_num_coordinates(parts) > 0) & (features.index[owners] >= 0)
    return parts[kept], owners[kept]


def _reproject(parts: np.ndarray, source: str | None, target: str | None) -> shapely.STRtree:
    """A spatial index of the parts in another CRS, with None for those beyond its reach."""
    vertices, wholes = shapely.get_coordinates(parts, return_index=True)
    vertices = convert(vertices.T, source, target).T
    parts = shapely.set_coordinates(parts.copy(), np.nan_to_num(vertices))
    parts[wholes[~(np.abs(vertices) < 1e12).all(1)]] = None
    return shapely.STRtree(parts)


def _draw(
    features: Features,
    parts: np.ndarray,
    owners: np.ndarray,
    scene: Scene,
    grid: Affine,
    status: np.ndarray,
) -> Labels:
    """One scene's labels from the parts that meet it. This advances their features' ``status``."""
    index = np.full(scene.shape[:2], -1, np.int16)
    if not len(parts):
        return Labels(index, features.classes)
    status[owners] = np.maximum(status[owners], _SMALL)
    shapes = list(zip(map(json.loads, shapely.to_geojson(parts)), owners.tolist()))
    # The parts are in order of class, so these show each pixel's highest and lowest class.
    top, bottom = (
        rasterize(order, index.shape, -1, transform=grid, dtype="int32")
        for order in (shapes, shapes[::-1])
    )
    drawn = top >= 0
    highest, lowest = top[drawn], bottom[drawn]
    reached = np.where(scene.valid[drawn], np.int8(_USED), np.int8(_INVALID))
    reached[features.index[highest] != features.index[lowest]] = _OVERLAPPED
    np.maximum.at(status, highest, reached)
    np.maximum.at(status, lowest, reached)
    index[drawn] = np.where(reached == _USED, features.index[highest], -1)
    dimensions = shapely.get_dimensions(parts).max()
    for reason, text in ((_OVERLAPPED, "in two classes"), (_INVALID, "invalid")):
        if dimensions and (count := np.sum(reached == reason)):  # points are counted as features
            logger.info("Left out %d labelled pixels of %s that are %s.", count, scene.name, text)
    return Labels(index, features.classes, top if dimensions == 2 else None)
