"""The files that a job reads."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pyg_hsi.api import list_scenes, read_labelled, read_scene
from pyg_hsi.data.labels import Labels
from pyg_hsi.data.scene import Scene
from pyg_hsi.datasets.public import find_public, read_label_sources
from pyg_hsi.errors import InputError
from pyg_hsi.io.formats.envi import find_header
from pyg_hsi.io.formats.registry import check_file, open_raster
from pyg_hsi.io.raster import Wanted
from pyg_hsi.io.scene_lists import SceneEntry
from pyg_hsi.io.sidecar import sidecar_of

_SHAPEFILE_PARTS = ".shp", ".shx", ".dbf", ".prj", ".cpg"


@dataclass(frozen=True)
class Source:
    """Scenes with their labels, and how to read them. Nothing is opened until a job needs it.

    Args:
        scene: A cube's file, a public scene's name, or a folder or CSV list of scenes.
        labels: A raster or vector file, or a folder with one for each scene.
        test_labels: Likewise, a fixed test set.
        mask: A raster that is 0 at the pixels to leave out, or a folder of them.
        field, zero_is_class: As for :func:`pyg_hsi.read_labels`.
        key, band_axis, drop_bands, nodata, scale: As for :func:`pyg_hsi.read_scene`.

    Example:
        >>> [scene], [labels] = Source("indian_pines", drop_bands="1-3").read()
        >>> len(scene.good_bands), len(labels.classes)
        (197, 16)
    """

    scene: str | Path
    labels: str | Path | None = None
    test_labels: str | Path | None = None
    mask: str | Path | None = None
    field: str | None = None
    zero_is_class: bool = False
    key: str | None = None
    band_axis: int | None = None
    drop_bands: str | None = None
    nodata: float | None = None
    scale: float | None = None

    @cached_property
    def entries(self) -> list[SceneEntry]:
        return list_scenes(self.scene, self.labels, self.mask)

    @property
    def several(self) -> bool:
        """Whether it is a folder or a list, even of one scene."""
        return Path(self.entries[0].scene).expanduser() != Path(self.scene).expanduser()

    def _options(self, *more: str) -> dict[str, Any]:
        keys = "key", "band_axis", "drop_bands", "nodata", "scale", *more
        return {key: getattr(self, key) for key in keys}

    def open(self, entry: SceneEntry) -> Scene:
        """Open the scene of one of the ``entries``, without its labels."""
        return read_scene(entry.scene, mask=entry.mask, **self._options())

    def read(self) -> tuple[list[Scene], list[Labels] | None]:
        """All scenes, checked, and their labels if they have any."""
        options = self._options("mask", "field", "zero_is_class")
        return read_labelled(self.scene, self.labels, **options)

    def require_labels(self) -> None:
        """Refuse missing labels before any cube is read."""
        if missing := [entry.name for entry in self.entries if entry.labels is None]:
            raise InputError(f"There are no labels for {missing[0]}. Give them with --labels.")
        for entry in [*self.entries, *self._test_entries]:
            if entry.labels and not find_public(entry.labels):
                check_file(Path(entry.labels))

    def read_labels(self, scenes: Sequence[Scene]) -> list[Labels]:
        return self._labels(self.entries, scenes)

    def read_test_labels(self, scenes: Sequence[Scene]) -> list[Labels] | None:
        return None if self.test_labels is None else self._labels(self._test_entries, scenes)

    def _labels(self, entries: list[SceneEntry], scenes: Sequence[Scene]) -> list[Labels]:
        sources = [entry.labels for entry in entries if entry.labels]
        return read_label_sources(sources, scenes, self.field, None, self.zero_is_class)

    @cached_property
    def _test_entries(self) -> list[SceneEntry]:
        return [] if self.test_labels is None else list_scenes(self.scene, self.test_labels)

    def files(self) -> list[Path]:
        """Every file that reading may open, which no output may replace."""
        entries = [*self.entries, *self._test_entries]
        named = {path for one in entries for path in (one.scene, one.labels, one.mask) if path}
        paths = [Path(path).expanduser() for path in named | {self.scene}]
        for public in filter(None, map(find_public, named)):
            paths += public.files()
        return [file for path in paths if path.is_file() for file in _with_partners(path)]


def _with_partners(path: Path) -> list[Path]:
    if path.suffix.lower() == ".shp":
        return [path, *map(path.with_suffix, _SHAPEFILE_PARTS)]
    files = [path]
    if path.suffix.lower() in (".hdr", ".vrt") or find_header(path):
        with suppress(InputError):  # reading it will say what is wrong
            files += open_raster(path, Wanted("cube")).files
    return [*files, *map(sidecar_of, files)]
