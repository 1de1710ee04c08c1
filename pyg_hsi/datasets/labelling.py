"""Give scenes their labels, from files, folders, lists or public names."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, get_args

from pyg_hsi.data.background import without_background, without_backgrounds
from pyg_hsi.data.labels import Labels, share_classes
from pyg_hsi.data.scene import Scene
from pyg_hsi.datasets.public import find_public
from pyg_hsi.errors import InputError
from pyg_hsi.io.formats.registry import check_file
from pyg_hsi.io.labels.names import LabelOptions, NotFilledInError, apply_options
from pyg_hsi.io.labels.read import holds_classes, merge_sources, read_label_files
from pyg_hsi.io.scene_lists import ImageClass, SceneEntry, match_folder, match_list
from pyg_hsi.io.tables import TABLE_ENDINGS

logger = logging.getLogger(__name__)

type LabelSources = str | Path | Sequence[str | Path]
"""A file, a folder or a public name, or several to merge."""
type Background = Literal["auto", "keep", "drop"]


def as_sources(labels: LabelSources | None) -> list[str | Path]:
    """No source, one or several, as a list."""
    if isinstance(labels, Sequence) and not isinstance(labels, str):
        return list(labels)
    return [] if labels is None else [labels]


def with_labels(
    entries: list[SceneEntry], given: str | Path, field: str | None
) -> list[SceneEntry]:
    """The entries with their labels from one public name, file, folder or list of scenes."""
    path = Path(given).expanduser()
    files: Sequence[str | Path | ImageClass] = [path] * len(entries)
    if find_public(given):
        files = [given] * len(entries)
    elif path.is_dir():
        files = match_folder(entries, path, "labels")
    elif path.suffix.lower() in TABLE_ENDINGS:
        check_file(path)
        files = match_list(entries, path, field) or files
    return [entry._replace(labels=file) for entry, file in zip(entries, files)]


def masks_as_labels(entries: list[SceneEntry], zero_is_class: bool) -> list[SceneEntry]:
    """In a list without labels, take the masks for them if they hold more than one class."""
    masks = [entry.mask for entry in entries if entry.mask and not entry.labels]
    if len(masks) < len(entries) or not (zero_is_class or holds_classes(masks)):
        return entries
    return [entry._replace(labels=entry.mask, mask=None) for entry in entries]


def label_scenes(
    scenes: list[Scene],
    entries: list[SceneEntry],
    others: Sequence[str | Path | None],
    options: LabelOptions,
    background: Background,
) -> tuple[list[Scene], list[Labels] | None]:
    """The scenes without their background if need be, and their labels with the ``others``."""
    if background not in get_args(Background.__value__):
        raise InputError(f"background must be auto, keep or drop; got {background!r}.")
    listed = [entries, *(with_labels(entries, one, options.field) for one in others if one)]
    sources = [[entry.labels for entry in each if entry.labels] for each in listed]
    classes = [one.name for one in sources[0] if isinstance(one, ImageClass)]
    given = scenes
    if background == "drop":
        scenes = list(map(without_background, scenes))
    elif background == "auto" and len(classes) == len(scenes):
        scenes = without_backgrounds(scenes, classes)
    if not sources[0]:
        return scenes, None
    is_masked = any(new is not old for new, old in zip(scenes, given))
    labels = read_label_sources(sources, scenes, options)
    return scenes, [replace(one, without_background=is_masked) for one in labels]


def read_label_sources(
    sources: Sequence[Sequence[str | Path | ImageClass]],
    scenes: Sequence[Scene | None],
    options: LabelOptions,
) -> list[Labels]:
    """Each scene's labels on one class table.

    Each source has a file for each scene, or a public name. Several sources are merged.
    """
    if len(sources) == 1:
        return _read_source(sources[0], scenes, options)
    found = []
    for source in sources:
        try:
            each = _read_source(source, scenes, replace(options, is_one_of_several=True))
            found.append((os.fspath(source[0]), each))
        except NotFilledInError as error:
            if not found and source is sources[-1]:
                raise
            logger.warning("%s", error)
    return merge_sources(found)


def _read_source(
    files: Sequence[str | Path | ImageClass], scenes: Sequence[Scene | None], options: LabelOptions
) -> list[Labels]:
    if public := find_public(files[0]):
        each = share_classes([public.labels(scene, options.zero_is_class) for scene in scenes])
        return apply_options(each, options, public.name)
    paths = [one if isinstance(one, ImageClass) else Path(one).expanduser() for one in files]
    return read_label_files(paths, scenes, options)
