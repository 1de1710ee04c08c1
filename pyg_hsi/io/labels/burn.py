"""Draw features on scenes' grids, and account for those that leave no label."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np
from rasterio.features import rasterize

import pyg_hsi.io.formats.gdal  # noqa: F401 (silences rasterio about grids in pixel coordinates)
from pyg_hsi.data.labels import Labels
from pyg_hsi.data.runs import Runs
from pyg_hsi.data.scene import Scene
from pyg_hsi.errors import InputError
from pyg_hsi.io.crs import convert, matrix
from pyg_hsi.io.labels.features import Features
from pyg_hsi.io.labels.geometry import POINT, POLYGON, Shapes

logger = logging.getLogger(__name__)

# How far a feature got, in the scene where it got furthest.
_FATES = (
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
    shapes = features.shapes
    if (features.index[shapes.features] < 0).all():
        raise InputError(f"No feature of {features.path} has a class. Choose another --field.")
    fate = np.full(len(features.index), _EMPTY)
    fate[shapes.features] = _OUTSIDE
    fate[features.index < 0] = _CLASSLESS
    vertices_in = cache(partial(convert, shapes.vertices, features.crs))
    labels = []
    for scene in scenes:
        if scene.georeference is None:
            raise InputError(
                f"{scene.name} has no georeference, so the features of {features.path} cannot be "
                "placed on it. Give the labels as a raster of the scene's size."
            )
        inverse = np.linalg.inv(matrix(scene.georeference))[:2]
        with np.errstate(invalid="ignore"):
            pixels = inverse[:, :2] @ vertices_in(scene.georeference.crs) + inverse[:, 2:]
        labels.append(_draw(features, replace(shapes, vertices=pixels), scene, fate))
    counts = np.bincount(fate, minlength=_USED)
    if lost := ", ".join(f"{n} {reason}" for n, reason in zip(counts, _FATES) if n):
        logger.info("Of %d features in %s, left out %s.", len(fate), features.path, lost)
    if not (fate == _USED).any():
        raise InputError(
            f"No feature of {features.path} labels a pixel of {scenes[0].name}: {lost}. "
            "Check that they cover the same place, and that each declares its true CRS."
        )
    for place in np.setdiff1d(features.index[features.index >= 0], features.index[fate == _USED]):
        reasons = " or ".join(_FATES[n] for n in np.unique(fate[features.index == place]))
        raise InputError(
            f"Class {features.classes.names[place]} of {features.path} has no pixel: its features "
            f"are {reasons}. Add features for it, or remove the class."
        )
    return labels


def _draw(features: Features, shapes: Shapes, scene: Scene, fate: np.ndarray) -> Labels:
    """One scene's labels, from ``shapes`` in its columns and rows. It advances ``fate``."""
    size = scene.shape[:2]
    chosen = _reaching(shapes, features.index[shapes.features], size)
    if not len(chosen):
        return Labels(np.full(size, -1, np.int16), features.classes)
    numbers, kinds = shapes.features[chosen], shapes.kinds[chosen]
    # The shapes are in order of class, so these show each pixel's highest and lowest class.
    top, bottom = _last_and_first(shapes, chosen, size)
    runs = Runs(top, bottom, scene.valid)
    highest, lowest = runs.of(top), runs.of(bottom)
    places = np.append(features.index, np.int16(-1))
    drawn = highest >= 0
    agreed = drawn & (places[highest] == places[lowest])
    kept = agreed & runs.of(scene.valid)
    fate[numbers] = np.maximum(fate[numbers], _SMALL)
    for where, reached in ((drawn, _OVERLAPPED), (agreed, _INVALID), (kept, _USED)):
        for found in (highest[where], lowest[where]):
            fate[found] = np.maximum(fate[found], reached)
    for where, reason in ((drawn & ~agreed, "in two classes"), (agreed & ~kept, "invalid")):
        if where.any() and (kinds != POINT).any():  # points are counted as features
            count = runs.lengths[where].sum()
            logger.info("Left out %d labelled pixels of %s that are %s.", count, scene.name, reason)
    index = runs.paint(places[np.where(kept, highest, -1)])
    return Labels(index, features.classes, top if (kinds == POLYGON).any() else None)


def _reaching(shapes: Shapes, places: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """The shapes that have a class and whose bounds meet the grid, in order of class."""
    with np.errstate(invalid="ignore"):
        low, high = (
            end.reduceat(shapes.vertices, shapes.starts, 1).T for end in (np.minimum, np.maximum)
        )
        near = (low < size[::-1]) & (high >= 0) & (high - low < 1e9)
    chosen = np.flatnonzero(near.all(1) & (places >= 0))
    return chosen[np.argsort(places[chosen], kind="stable")]


def _last_and_first(
    shapes: Shapes, chosen: np.ndarray, size: tuple[int, ...]
) -> Iterator[np.ndarray]:
    """For each pixel, the feature of the last shape that covers it, or -1; then of the first."""
    numbers = shapes.features[chosen]
    if (shapes.kinds[chosen] == POINT).all():  # which GDAL would take one at a time
        columns, rows = shapes.vertices[:, shapes.starts[chosen]].astype(int)
        for step in (-1, 1):
            pixels, first = np.unique((rows * size[1] + columns)[::step], return_index=True)
            image = np.full(size, -1, np.int32)
            image.put(pixels, numbers[::step][first])
            yield image
    else:
        pairs = list(zip(shapes.to_geojson(chosen), numbers.tolist()))
        for step in (1, -1):
            yield rasterize(pairs[::step], size, -1, dtype="int32")
