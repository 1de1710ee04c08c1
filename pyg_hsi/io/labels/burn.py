"""Turn features into labels on scenes' grids, and account for those that leave none."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from pyg_hsi.data.labels import Labels
from pyg_hsi.data.scene import Scene
from pyg_hsi.errors import InputError
from pyg_hsi.io.labels.features import Features, Value
from pyg_hsi.io.labels.locate import Locator, Placed
from pyg_hsi.io.labels.names import LabelOptions, NotFilledInError, classes_of

logger = logging.getLogger(__name__)

# How far a feature got, in the scene where it got furthest.
_REASONS = (
    "without a class",
    "empty",
    "outside the scene",
    "on no pixel of their own",
    "overlapping another class",
    "on invalid pixels",
)
_CLASSLESS, _EMPTY, _OUTSIDE, _HIDDEN, _OVERLAPPED, _INVALID, _USED = range(7)


def burn(features: Features, scenes: Sequence[Scene], options: LabelOptions) -> list[Labels]:
    """Labels on each scene. :meth:`Placed.draw` says which pixels a feature takes."""
    path, is_empty = features.path, features.is_empty
    # labelme saves a file for an image in which there was nothing to mark.
    if is_empty.all() and not features.overpaints:
        raise InputError(f"{path} holds no polygons or points. Check that the layer was saved.")
    places, classes = classes_of(
        path, _class_values(features, options), options.zero_is_class, features.colours
    )
    if not len(classes) and not features.overpaints:
        raise NotFilledInError(f"No feature of {path} has a class. Fill it in, or change --field.")
    status = np.select([places < 0, is_empty], [_CLASSLESS, _EMPTY], _OUTSIDE).astype(np.int8)
    locator = Locator(features, len(scenes) == 1)
    each = []
    for scene in scenes:
        placed = locator.on(scene)
        _check_origin(features, placed, scene)
        index, polygons = _draw(placed, places, features.overpaints, scene, status)
        each.append(Labels(index, classes, polygons))
    status[places < 0] = _CLASSLESS
    counts = np.bincount(status, minlength=_USED)
    lost = ", ".join(f"{n} {reason}" for n, reason in zip(counts, _REASONS) if n)
    if len(classes) and not (status == _USED).any():
        raise InputError(
            f"No feature of {path} labels a pixel of {scenes[0].name}: {lost}. Check that they "
            "cover the same place, and that each declares its true CRS."
            + " In a table, x and y are in the scene's CRS."
            * (features.crs is None)
        )
    if lost:
        logger.info("Of %d features in %s, left out %s.", len(status), path, lost)
    for place in np.setdiff1d(places[places >= 0], places[status == _USED]):
        reasons = " or ".join(_REASONS[n] for n in np.unique(status[places == place]))
        message = "Class %s of %s has no pixel and is left out: its features are %s."
        logger.warning(message, classes.names[place], path, reasons)
    return each


def _class_values(features: Features, options: LabelOptions) -> list[Value]:
    """The values of the chosen field, or of ``class`` if there is no choice or no other field."""
    has_default = options.field is None or options.is_one_of_several or features.fields == ["class"]
    return features.values(features.choose_field(options.field, *["class"] * has_default))


def _check_origin(features: Features, placed: Placed, scene: Scene) -> None:
    """Warn of rows and columns that reach just past the scene, and never 0."""
    if placed.grid.is_identity and not shapely.get_dimensions(placed.parts).any():
        points = shapely.get_coordinates(placed.parts)
        if (points >= 1).all() and (points == (scene.width, scene.height)).any():
            message = "The points of %s reach just past %s. Rows and columns must count from 0."
            logger.warning(message, features.path, scene.name)


def _draw(
    placed: Placed, places: np.ndarray, overpaints: bool, scene: Scene, status: np.ndarray
) -> tuple[np.ndarray, np.ndarray | None]:
    """A scene's index of classes, and its polygons. This advances the features' ``status``."""
    if not overpaints:  # where a feature without a class rubs out the earlier ones
        kept = places[placed.owners] >= 0
        placed = replace(placed, parts=placed.parts[kept], owners=placed.owners[kept])
    index = np.full(scene.shape[:2], -1, np.int16)
    if not len(placed.parts):
        return index, None
    status[placed.owners] = np.maximum(status[placed.owners], _HIDDEN)
    top, bottom = placed.draw(np.arange(len(places)) if overpaints else places)
    drawn = top >= 0
    highest, lowest = top[drawn], (top if overpaints else bottom)[drawn]
    reached = np.where(scene.valid[drawn], np.int8(_USED), np.int8(_INVALID))
    reached[places[highest] != places[lowest]] = _OVERLAPPED
    np.maximum.at(status, highest, reached)
    np.maximum.at(status, lowest, reached)
    index[drawn] = np.where(reached == _USED, places[highest], -1)
    dimensions = shapely.get_dimensions(placed.parts).max()
    for reason, text in ((_OVERLAPPED, "in two classes"), (_INVALID, "invalid")):
        if dimensions and (count := np.sum(reached == reason)):  # points are counted as features
            logger.info("Left out %d labelled pixels of %s that are %s.", count, scene.name, text)
    return index, top if dimensions == 2 else None
