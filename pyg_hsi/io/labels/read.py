"""Read labels of any kind for one scene or for many, on one class table."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pyg_hsi.data.labels import Labels, share_classes
from pyg_hsi.data.scene import Scene
from pyg_hsi.errors import InputError
from pyg_hsi.io.formats.registry import ROI_ENDINGS, VECTOR_ENDINGS, check_file, open_raster
from pyg_hsi.io.labels.rasters import layer_labels, read_layer
from pyg_hsi.io.labels.roi import read_roi
from pyg_hsi.io.raster import Wanted

logger = logging.getLogger(__name__)


def label_grid(path: Path, key: str | None) -> tuple[int, ...] | None:
    """The height and width of the labels, where the file alone settles them."""
    if path.suffix.lower() in VECTOR_ENDINGS:
        return None
    try:
        if path.suffix.lower() in ROI_ENDINGS:
            return read_roi(path, None).shape
        return open_raster(path, Wanted("labels", key)).cube.shape[:2]
    except InputError:  # reading the labels with their scene will settle it or say why not
        return None


def read_label_files(
    paths: Sequence[Path],
    scenes: Sequence[Scene | None],
    field: str | None = None,
    key: str | None = None,
    zero_is_class: bool = False,
) -> list[Labels]:
    """Each scene's labels. One file may serve several scenes."""
    found: dict[int, Labels] = {}
    layers = {}
    vectors = defaultdict(list)
    for number, (path, scene) in enumerate(zip(paths, scenes)):
        check_file(path)
        grid = scene.shape[:2] if scene else None
        if path.suffix.lower() in VECTOR_ENDINGS:
            if scene is None:
                raise InputError(f"{path} holds features, so give the scene to draw them on.")
            vectors[path].append((number, scene))
        elif path.suffix.lower() in ROI_ENDINGS:
            found[number] = read_roi(path, grid)
        else:
            raster = open_raster(path, Wanted("labels", key or field, grid=grid))
            layers[number] = read_layer(raster, scene)
    found.update(zip(layers, layer_labels(list(layers.values()), zero_is_class)))
    for path, served in vectors.items():
        from pyg_hsi.io.labels.burn import burn
        from pyg_hsi.io.labels.features import read_features

        numbers, their_scenes = zip(*served)
        found.update(
            zip(numbers, burn(read_features(path, field, key, zero_is_class), their_scenes))
        )
    source = f"{paths[0]} and the other labels" if len(paths) > 1 else str(paths[0])
    try:
        each = share_classes([found[number] for number in range(len(paths))])
    except InputError as error:
        raise InputError(f"In {source}: {error}") from error
    return _keep_valid(each, scenes, source)


def _keep_valid(labels: list[Labels], scenes: Sequence[Scene | None], source: str) -> list[Labels]:
    """Leave out labels on invalid pixels, refusing to lose a whole class or to end with nothing."""
    if not any(one.labelled.any() for one in labels):
        place = f" within {scenes[0].name}" if scenes[0] else ""
        raise InputError(
            f"Found no labelled pixel in {source}{place}. Check that the labels cover the scene, "
            "and that their classes are numbered from 1."
        )
    if all(scene is None or scene.valid.all() for scene in scenes):
        return labels
    given = np.sum([one.counts() for one in labels], axis=0)
    labels = [one.where(scene.valid) if scene else one for one, scene in zip(labels, scenes)]
    kept = np.sum([one.counts() for one in labels], axis=0)
    if lost := ", ".join(np.array(labels[0].classes.names)[(given > 0) & (kept == 0)]):
        raise InputError(
            f"In {source}, every label of class {lost} lies on an invalid or masked pixel. "
            "Check the mask and nodata, or remove the class."
        )
    if kept.sum() < given.sum():
        logger.info("Left out %d labels on invalid pixels.", given.sum() - kept.sum())
    return labels
