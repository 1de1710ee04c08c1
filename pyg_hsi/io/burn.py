"""Draw features on scenes' grids, and account for those that leave no label."""

import logging
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from rasterio.features import rasterize

import pyg_hsi.io.gdal  # noqa: F401 (silences rasterio about grids in pixel coordinates)
from pyg_hsi.data.labels import Labels
from pyg_hsi.data.scene import Scene
from pyg_hsi.errors import InputError
from pyg_hsi.io.align import convert, matrix
from pyg_hsi.io.features import Features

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
_EMPTY, _OUTSIDE, _SMALL, _OVERLAPPED, _INVALID, _USED = range(1, 7)


def burn(features: Features, scenes: Sequence[Scene]) -> list[Labels]:
    """Labels on each scene. A polygon takes the pixels whose centres it holds."""
    fate = np.where(features.index < 0, 0, _EMPTY)
    parts = sorted(
        (part for part in features.parts if features.index[part[0]] >= 0),
        key=lambda part: features.index[part[0]],
    )
    if not parts:
        raise InputError(f"No feature of {features.path} has a class. Choose another --field.")
    fate[[number for number, _, _ in parts]] = _OUTSIDE
    shapes = _Shapes(features, parts)
    labels = [_draw(features, shapes.on(scene), scene, fate) for scene in scenes]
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


class _Shapes:
    """All vertices in one array, so that each CRS costs one conversion."""

    def __init__(self, features: Features, parts: list[tuple[int, str, list[np.ndarray]]]) -> None:
        self.path, self.crs, self.parts = features.path, features.crs, parts
        self.vertices = np.concatenate([ring for _, _, rings in parts for ring in rings]).T
        self.starts = np.cumsum([0, *(sum(map(len, rings)) for _, _, rings in parts)])[:-1]
        self.converted: dict[str | None, np.ndarray] = {}

    def on(self, scene: Scene) -> list[tuple[dict[str, Any], int]]:
        """The parts that reach the scene, in columns and rows, each with its feature's number."""
        if scene.georeference is None:
            raise InputError(
                f"{scene.name} has no georeference, so the features of {self.path} cannot be "
                "placed on it. Give the labels as a raster of the scene's size."
            )
        crs = scene.georeference.crs
        if crs not in self.converted:
            self.converted[crs] = convert(self.vertices, self.crs, crs)
        inverse = np.linalg.inv(matrix(scene.georeference))[:2]
        with np.errstate(invalid="ignore"):
            pixels = (inverse[:, :2] @ self.converted[crs] + inverse[:, 2:]).T
        low, high = (end.reduceat(pixels, self.starts) for end in (np.minimum, np.maximum))
        near = (low < (scene.width, scene.height)) & (high >= 0) & (high - low < 1e9)
        shapes = []
        for at in np.flatnonzero(near.all(1)):
            number, kind, rings = self.parts[at]
            ends = self.starts[at] + np.cumsum([0, *map(len, rings)])
            lines = [pixels[start:end].tolist() for start, end in pairwise(ends)]
            closed = [[*line, line[0]] for line in lines]
            coordinates = {"Point": lines[0][0], "LineString": lines[0], "Polygon": closed}[kind]
            shapes.append(({"type": kind, "coordinates": coordinates}, number))
        return shapes


def _draw(
    features: Features, shapes: list[tuple[dict, int]], scene: Scene, fate: np.ndarray
) -> Labels:
    size = scene.shape[:2]
    if not shapes:
        return Labels(np.full(size, -1, np.int16), features.classes)
    # The shapes are in order of class, so these show each pixel's highest and lowest class.
    top, bottom = (rasterize(order, size, -1, dtype="int32") for order in (shapes, shapes[::-1]))
    places = np.append(features.index, np.int16(-1))
    index = places[top]
    drawn = index >= 0
    agreed = drawn & (index == places[bottom])
    kept = agreed & scene.valid
    np.maximum.at(fate, [number for _, number in shapes], _SMALL)
    for pixels, reached in ((drawn, _OVERLAPPED), (agreed, _INVALID), (kept, _USED)):
        for numbers in (top[pixels], bottom[pixels]):
            fate[numbers] = np.maximum(fate[numbers], reached)
    kinds = {shape["type"] for shape, _ in shapes}
    for pixels, reason in ((drawn & ~agreed, "in two classes"), (agreed & ~kept, "invalid")):
        if pixels.any() and kinds != {"Point"}:  # points are counted as features
            logger.info(
                "Left out %d labelled pixels of %s that are %s.", pixels.sum(), scene.name, reason
            )
    index[~kept] = -1
    return Labels(index, features.classes, top if "Polygon" in kinds else None)
