"""The files that a job reads."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pyg_hsi.api import list_scenes, read_labelled, read_scene
from pyg_hsi.data.background import without_background
from pyg_hsi.data.labels import Labels
from pyg_hsi.data.scene import Scene
from pyg_hsi.datasets.labelling import (
    Background,
    LabelSources,
    as_sources,
    read_label_sources,
    with_labels,
)
from pyg_hsi.datasets.public import find_public
from pyg_hsi.errors import InputError
from pyg_hsi.io.formats.registry import check_file
from pyg_hsi.io.labels.legend import LegendTable, read_legend
from pyg_hsi.io.labels.names import Ignore, LabelOptions
from pyg_hsi.io.scene_lists import SceneEntry
from pyg_hsi.io.scenes import input_files

_SHAPEFILE_PARTS = ".shp", ".shx", ".dbf", ".prj", ".cpg"
_TRAINING = re.compile(r"train(ing)?|(?<![a-z])tr(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True)
class Source:
    """Scenes with their labels, and how to read them. Nothing is opened until a job needs it.

    Args:
        scene: A cube's file, a public scene's name, or a folder or CSV list of scenes.
        labels: A file of labels, or a folder with one for each scene. Several are merged.
        test_labels: Likewise, a fixed test set.
        mask: A raster that is 0 at the pixels to leave out, or a folder of them.
        field, zero_is_class, ignore, classes: As for :func:`pyg_hsi.read_labels`.
        test_field: The ``field`` of the test labels, if it is another; without ``test_labels``, in
            ``labels``. In one file, ``TR`` and ``train`` are known to go with ``TE`` and ``test``.
        background: As for :func:`pyg_hsi.api.read_labelled`.
        key, band_axis, drop_bands, nodata, scale, white, dark, references: As for
            :func:`pyg_hsi.read_scene`.

    Example:
        >>> [scene], [labels] = Source("indian_pines", drop_bands="1-3").read()
        >>> len(scene.good_bands), len(labels.classes)
        (197, 16)
    """

    scene: str | Path
    labels: LabelSources | None = None
    test_labels: LabelSources | None = None
    mask: str | Path | None = None
    field: str | None = None
    zero_is_class: bool = False
    key: str | None = None
    band_axis: int | None = None
    drop_bands: str | None = None
    nodata: float | None = None
    scale: float | None = None
    ignore: Ignore = None
    test_field: str | None = None
    classes: str | Path | None = None
    background: Background = "auto"
    white: str | Path | None = None
    dark: str | Path | None = None
    references: bool = True

    def __post_init__(self) -> None:
        if self.test_field and not self.test_labels:
            if not self.labels:
                raise InputError("--test-field names a field of --test-labels or of --labels.")
            object.__setattr__(self, "test_labels", self.labels)

    @cached_property
    def entries(self) -> list[SceneEntry]:
        first = next(iter(as_sources(self.labels)), None)
        return list_scenes(
            self.scene, first, self.mask, field=self.field, zero_is_class=self.zero_is_class
        )

    @cached_property
    def legend(self) -> LegendTable:
        """The table that ``classes`` names, or an empty one."""
        return read_legend(self.classes)

    @property
    def several(self) -> bool:
        """Whether it is a folder or a list, even of one scene."""
        return Path(self.entries[0].scene).expanduser() != Path(self.scene).expanduser()

    def _options(self, *more: str) -> dict[str, Any]:
        keys = "key", "band_axis", "drop_bands", "nodata", "scale", "white", "dark", "references"
        return {key: getattr(self, key) for key in (*keys, *more)}

    def open(
        self, entry: SceneEntry, drops_background: bool = False, bands: int | None = None
    ) -> Scene:
        """Open the scene of one of the ``entries``, without its labels.

        Args:
            entry: The scene's files.
            drops_background: What ``background="auto"`` does: as the model was trained.
            bands: How many bands to expect.
        """
        scene = read_scene(entry.scene, mask=entry.mask, bands=bands, **self._options())
        is_dropped = drops_background if self.background == "auto" else self.background == "drop"
        return without_background(scene) if is_dropped else scene

    def read(self) -> tuple[list[Scene], list[Labels] | None]:
        """All scenes, checked, and their labels if they have any."""
        options = self._options("mask", "field", "zero_is_class", "ignore", "classes", "background")
        return read_labelled(self.scene, self.labels, **options)

    def require_labels(self) -> None:
        """Refuse missing labels before any cube is read."""
        if missing := [entry.name for entry in self.entries if entry.labels is None]:
            raise InputError(f"There are no labels for {missing[0]}. Give them with --labels.")
        for labels in {one.labels for each in self._training + self._testing for one in each}:
            if labels and not find_public(labels):
                check_file(Path(labels))

    def read_labels(self, scenes: Sequence[Scene]) -> list[Labels]:
        """The labels of ``scenes``, which stand for the ``entries``."""
        return self._read(self._training, scenes, self.field)

    def read_test_labels(self, scenes: Sequence[Scene]) -> list[Labels] | None:
        """Likewise, the fixed test set if there is one."""
        return self._read(self._testing, scenes, self._test_field) if self._testing else None

    def _read(
        self, listed: list[list[SceneEntry]], scenes: Sequence[Scene], field: str | None
    ) -> list[Labels]:
        sources = [[entry.labels for entry in each if entry.labels] for each in listed]
        options = LabelOptions(field, None, self.zero_is_class, self.ignore, self.legend)
        return read_label_sources(sources, scenes, options)

    @cached_property
    def _training(self) -> list[list[SceneEntry]]:
        others = as_sources(self.labels)[1:]
        return [self.entries, *(with_labels(self.entries, one, self.field) for one in others)]

    @cached_property
    def _testing(self) -> list[list[SceneEntry]]:
        sources = as_sources(self.test_labels)
        return [with_labels(self.entries, one, self._test_field) for one in sources]

    @property
    def _test_field(self) -> str | None:
        training, testing = (
            [Path(p).resolve() for p in as_sources(one)] for one in (self.labels, self.test_labels)
        )
        if self.test_field or not self.field or training != testing:
            return self.test_field or self.field
        field = _TRAINING.sub(_test_word, self.field)
        if field == self.field:
            raise InputError(
                f"The training and the test labels are both {field} of {training[0].name}. Name "
                "the test labels' own with --test-field (test_field=)."
            )
        return field

    def files(self) -> list[Path]:
        """Every file that reading may open, which no output may replace."""
        entries = [entry for each in self._training + self._testing for entry in each]
        named = {path for one in entries for path in (one.scene, one.labels, one.mask) if path}
        given = {self.scene, self.classes, *as_sources(self.labels), *as_sources(self.test_labels)}
        # A folder of scenes or of labels stands for its entries, and is not itself read.
        files = {path for path in given if path and Path(path).expanduser().is_file()}
        paths = [
            Path(path).expanduser() for path in {*named, *files, self.white, self.dark} if path
        ]
        for public in filter(None, map(find_public, named)):
            paths += public.files()
        return [file for path in paths for file in with_partners(path, self.key)]


def _test_word(training: re.Match[str]) -> str:
    """The word for testing, in the form and letter case of one for training."""
    word = training[0].lower().replace("train", "test").replace("tr", "te")
    return word.upper() if training[0].isupper() else training[0][0] + word[1:]


def with_partners(path: Path, key: str | None = None) -> list[Path]:
    """A file, and the headers, data and sidecars that are read with it."""
    if path.suffix.lower() == ".shp":
        return [path, *map(path.with_suffix, _SHAPEFILE_PARTS)]
    return input_files(path, key)
