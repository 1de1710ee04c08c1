"""From a fitted model and a scene to a finished map: predict, pool by object, and sieve."""

import logging
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pyg_hsi.data.scene import Georeference, Scene
from pyg_hsi.errors import InputError
from pyg_hsi.estimators.training.parallel import ranks, shared_map
from pyg_hsi.io.labels.objects import Objects, ObjectSource
from pyg_hsi.postprocess.objects import ObjectClasses, ObjectPool
from pyg_hsi.postprocess.sieve import MinArea, remove_small_regions
from pyg_hsi.progress import track
from pyg_hsi.workflows.info import SceneFacts, scene_facts
from pyg_hsi.workflows.outputs import Outputs
from pyg_hsi.workflows.source import Source, with_partners

if TYPE_CHECKING:
    from pyg_hsi.estimators.base import SceneEstimator
    from pyg_hsi.transforms.shift import Adapt

logger = logging.getLogger(__name__)


class SceneMap(NamedTuple):
    """A scene's map, with all that is needed to score and write it."""

    facts: SceneFacts
    georeference: Georeference | None
    codes: np.ndarray
    confidence: np.ndarray
    novelty: np.ndarray | None
    objects: Objects | None
    summary: ObjectClasses | None
    """Of the objects, or else of the whole scene if a table is wanted."""


@dataclass
class Mapper:
    """A job's choices for its maps, which are described in :func:`~pyg_hsi.workflows.classify`."""

    source: Source
    outputs: Outputs
    objects: str | Path | None = None
    object_field: str | None = None
    min_area: int | str | None = None
    check_units: bool = True
    adapt: "Adapt" = "auto"
    unknown: float | None = None

    def __post_init__(self) -> None:
        is_file = self.objects not in (None, "regions", "scenes")
        self._file = ObjectSource(Path(self.objects or ""), self.object_field) if is_file else None
        self._found: dict[int, Objects] = {}
        self._least = MinArea.parse(self.min_area or 0)
        if self.object_field and not is_file:
            raise InputError("--object-field names a field of the vector file in --objects.")
        if self.unknown is not None and not 0 < self.unknown < 1:
            raise InputError(
                "--unknown takes the share of known pixels to give up, such as 5% or 0.05; "
                f"got {self.unknown:g}."
            )

    def files(self) -> list[Path]:
        """The files that mapping reads beside the source's."""
        named = set(self._file.files(self.source.entries)) if self._file else set()
        return [file for path in named for file in with_partners(path)]

    def prepare(self, scenes: list[Scene]) -> list[np.ndarray] | None:
        """Meet mistakes before training. Returns each scene's objects, numbered from 1, if any."""
        for place, scene in enumerate(scenes):
            self._least.check(scene)
            if objects := self._objects(place, scene):
                self._found[place] = objects
        if self._found and not any(one.ids for one in self._found.values()):
            raise InputError(f"No object of {self.objects} lies in a scene. Check its place.")
        return [one.index + 1 for one in self._found.values()] or None

    def map_scenes(
        self, model: "SceneEstimator", open_scene: Callable[[int], Scene], may_fail: bool
    ) -> Iterator[SceneMap | Exception]:
        """Each scene's map or, if scenes ``may_fail``, what was wrong with it."""
        model = copy(model)
        model.drops_background_ = False  # the source has settled that, as the user asked

        def attempt(place: int) -> SceneMap | Exception:
            try:
                return self._map(model, place, open_scene(place))
            except (InputError, OSError) as error:
                if may_fail:
                    return error
                raise

        # With too few scenes to go round, the ranks share each one's tiles.
        count = len(self.source.entries)
        maps = (shared_map if ranks()[1] <= count else map)(attempt, range(count))
        return iter(track(maps, "Scenes", count)) if count > 1 else maps

    def _map(self, model: "SceneEstimator", place: int, scene: Scene) -> SceneMap:
        self._least.check(scene)
        classes, objects = model.map_classes(self.unknown), self._objects(place, scene)
        pool = summary = None
        if objects or self.outputs.table:
            pool = ObjectPool(objects.index + 1 if objects else scene.valid, classes)

        codes = np.empty(scene.shape[:2], classes.dtype)
        confidence = np.empty(scene.shape[:2], np.float32)
        novelty = np.empty_like(confidence) if self.outputs.novelty else None
        for part in model.predict_windows(
            scene,
            probabilities=bool(pool),
            novelty=novelty is not None,
            check_units=self.check_units,
            adapt=self.adapt,
            unknown=self.unknown,
        ):
            codes[part.window], confidence[part.window] = part.codes, part.confidence
            if novelty is not None:
                novelty[part.window] = part.novelty
            if pool and part.probabilities is not None:
                pool.add(part.window, part.probabilities)

        if pool and objects:
            summary = pool.summarise(codes)
            codes = pool.paint(codes, summary.codes)
            confidence = pool.paint(confidence, summary.confidence, nodata=0)
        if self.min_area:
            codes = remove_small_regions(codes, self.min_area, scene, classes)
        if pool and not objects:
            summary = pool.summarise(codes)
        facts = scene_facts(scene)
        return SceneMap(facts, scene.georeference, codes, confidence, novelty, objects, summary)

    def _objects(self, place: int, scene: Scene) -> Objects | None:
        if self.objects is None or place in self._found:
            return self._found.get(place)
        if self._file:
            objects = self._file.read(scene, self.source.entries[place])
            if not objects.ids:
                logger.warning("No object of %s lies in %s.", self.objects, scene.name)
            return objects
        if self.objects == "scenes":
            return Objects(scene.valid.astype(np.int32) - 1, [1])
        from scipy.ndimage import label

        regions, count = label(scene.valid, np.ones((3, 3)))
        return Objects(regions - 1, list(range(1, count + 1)))
