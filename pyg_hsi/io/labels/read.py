"""Read labels of any kind for one scene or for many, on one class table."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pyg_hsi.data.classes import has_names
from pyg_hsi.data.labels import Labels, overlay, share_classes, without_classes
from pyg_hsi.data.scene import Scene, blank_scene
from pyg_hsi.errors import InputError
from pyg_hsi.io.formats.registry import ROI_ENDINGS, check_file, open_raster
from pyg_hsi.io.labels.names import LabelOptions, apply_options, classes_of
from pyg_hsi.io.labels.rasters import AlignedRaster, ignore_code, layer_labels, read_layer
from pyg_hsi.io.labels.roi import read_roi
from pyg_hsi.io.raster import Wanted, reading
from pyg_hsi.io.scene_lists import FEATURE_ENDINGS, ImageClass
from pyg_hsi.io.text import read_text

logger = logging.getLogger(__name__)


def has_features(path: Path) -> bool:
    """Whether a file holds shapes or points, and not a grid of labels."""
    if path.suffix.lower() != ".txt":
        return path.suffix.lower() in FEATURE_ENDINGS
    with reading(path, "text"):  # a spreadsheet's table, unless it starts as ENVI's export does
        return not re.match(r"\s*;\s", read_text(path, 256))


def label_grid(source: str | Path | ImageClass, key: str | None) -> tuple[int, ...] | None:
    """The height and width of the labels, where the file alone settles them."""
    path = Path(source)
    try:
        if has_features(path):
            return None
        if path.suffix.lower() in ROI_ENDINGS:
            return read_roi(path, None).shape
        return open_raster(path, Wanted("labels", key)).cube.shape[:2]
    except InputError:  # reading the labels with their scene will settle it or say why not
        return None


def holds_classes(masks: Sequence[Path]) -> bool:
    """Whether masks tell classes apart, and not just what to keep from what to leave out."""
    found: set[float] = set()
    for path in masks:
        if has_features(path):
            return True
        try:
            raster, values, covered = read_layer(open_raster(path, Wanted("mask")), None)
        except InputError:  # reading it with its scene will settle it or say why not
            continue
        found.update(np.unique(values[covered & (values > 0) & (values != raster.nodata)]))
        if len(found) > 1:
            return True
    return False


def read_label_files(
    paths: Sequence[Path | ImageClass], scenes: Sequence[Scene | None], options: LabelOptions
) -> list[Labels]:
    """Each scene's labels. One file may serve several scenes."""
    found: dict[int, Labels] = {}
    layers, images, vectors = {}, {}, defaultdict(list)
    for number, (path, scene) in enumerate(zip(paths, scenes)):
        check_file(Path(path))
        grid = scene.shape[:2] if scene else None
        if isinstance(path, ImageClass):
            images[number] = path
        elif has_features(path):
            vectors[path].append(number)
        elif path.suffix.lower() in ROI_ENDINGS:
            found[number] = read_roi(path, grid)
        else:
            raster = open_raster(path, Wanted("labels", options.key or options.field, grid=grid))
            layers[number] = read_layer(raster, scene)
    found.update(zip(layers, _from_rasters(list(layers.values()), options)))
    found.update(zip(images, _from_classes(list(images.values()), [scenes[n] for n in images])))
    for path, numbers in vectors.items():
        found.update(zip(numbers, _from_features(path, [scenes[n] for n in numbers], options)))
    source = f"{Path(paths[0])}{' and the other labels' * (len(set(map(Path, paths))) > 1)}"
    each = _share([found[number] for number in range(len(paths))], source)
    return _keep_valid(apply_options(each, options, source), scenes, source)


def merge_sources(sources: Sequence[tuple[str, list[Labels]]]) -> list[Labels]:
    """Each scene's labels from several sources, each with its name. Disputed pixels get none."""
    # Earlier tables keep their codes, and the codes that users chose matter more than ours.
    sources = sorted(sources, key=lambda one: one[1][0].classes.numbered_here)
    tables = [(name, each[0].classes) for name, each in sources]
    texts = [name for name, table in tables if table.numbered_here and has_names(table)]
    if texts and (codes := [name for name, table in tables if not has_names(table)]):
        raise InputError(
            f"{codes[0]} has only class codes and {texts[0]} only names, so they cannot be "
            "matched. Use the same in both, or pair them in a table for --classes (classes=)."
        )
    names, count = " and ".join(name for name, _ in sources), len(sources[0][1])
    shared = _share([one for _, each in sources for one in each], names)
    merged, disputed = zip(*(overlay(shared[place::count]) for place in range(count)))
    if sum(disputed):
        logger.warning("Left out %d pixels on whose class %s disagree.", sum(disputed), names)
    return _without_lost(list(merged), shared, names, "is disputed")


def _from_rasters(layers: list[AlignedRaster], options: LabelOptions) -> list[Labels]:
    if codes := options.ignored_codes:  # now, since they may be no possible class code
        layers = [one._replace(covered=one.covered & ~np.isin(one.values, codes)) for one in layers]
    each = layer_labels(layers, options.zero_is_class)
    code = None if options.keeps_every_code else ignore_code(layers, each)
    if code is None or any(row.code == code for row in options.legend.rows):
        return each
    message = "%d is taken for unlabelled in %s. If it is a class, give --ignore none."
    logger.warning(message, code, layers[0].raster.path)
    if not options.zero_is_class and any(not one.values[one.covered].all() for one in layers):
        logger.warning("So is 0. If that is a class, give --zero-is-class.")
    return [without_classes([one], [c == code for c in one.classes.codes])[0] for one in each]


def _from_classes(images: list[ImageClass], scenes: list[Scene | None]) -> list[Labels]:
    if not images:
        return []
    # A row without a class is left empty, so 0 is a class like any other.
    places, classes = classes_of(images[0].path, [one.name or None for one in images], True)
    return [
        Labels(np.where(scene.valid, place, np.int16(-1)), classes)
        for place, scene in zip(places, filter(None, scenes))
    ]


def _from_features(path: Path, scenes: list[Scene | None], options: LabelOptions) -> list[Labels]:
    from pyg_hsi.io.labels.burn import burn
    from pyg_hsi.io.labels.vectors import read_features

    features = read_features(path, options)
    if None in scenes and features.shape is None:
        raise InputError(f"{path} holds features, so give the scene to draw them on.")
    return burn(features, [one or blank_scene(features.shape or ()) for one in scenes], options)


def _share(each: list[Labels], source: str) -> list[Labels]:
    try:
        return share_classes(each)
    except InputError as error:
        raise InputError(f"In {source}: {error}") from error


def _keep_valid(labels: list[Labels], scenes: Sequence[Scene | None], source: str) -> list[Labels]:
    """Leave out labels on invalid pixels, refusing to end with nothing."""
    kept = [one.where(scene.valid) if scene else one for one, scene in zip(labels, scenes)]
    given, left = (sum(np.count_nonzero(one.labelled) for one in each) for each in (labels, kept))
    if not left:
        place = f" on a valid pixel of {scenes[0].name}" if scenes[0] else ""
        raise InputError(
            f"Found no labelled pixel in {source}{place}. Check that the labels cover the scene, "
            "and that their classes are numbered from 1."
        )
    if left < given:
        logger.info("Left out %d labels on invalid pixels.", given - left)
    return _without_lost(kept, labels if left < given else [], source, "lies on an invalid pixel")


def _without_lost(
    kept: list[Labels], given: list[Labels], source: str, reason: str
) -> list[Labels]:
    """Drop the classes that have no pixel, and name those that had some in ``given``."""
    is_empty = np.sum([one.counts() for one in kept], axis=0) == 0
    if is_empty.any() and given:
        is_lost = is_empty & np.any([one.counts() for one in given], axis=0)
        for name in np.array(kept[0].classes.names)[is_lost]:
            logger.warning(
                "In %s, every label of class %s %s. It is left out.", source, name, reason
            )
    return without_classes(kept, is_empty.tolist())
