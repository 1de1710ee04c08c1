"""Map a job's scenes with a fitted model, and score, count and write each map."""

import logging
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pyg_hsi.data.scene import Georeference, Scene
from pyg_hsi.errors import InputError
from pyg_hsi.estimators.training.parallel import ranks, shared_map
from pyg_hsi.evaluation.areas import Areas
from pyg_hsi.evaluation.report import Report
from pyg_hsi.evaluation.scorer import Scorer
from pyg_hsi.io.atomic import all_or_none
from pyg_hsi.io.maps.rasters import write_band
from pyg_hsi.io.outputs import remove_earlier
from pyg_hsi.plot.preview import thin
from pyg_hsi.progress import track
from pyg_hsi.workflows.info import SceneFacts, scene_facts
from pyg_hsi.workflows.outputs import Outputs
from pyg_hsi.workflows.source import Source

if TYPE_CHECKING:
    from pyg_hsi.estimators.base import SceneEstimator

logger = logging.getLogger(__name__)

_PLOTTED_SCENES = 6


class SceneMap(NamedTuple):
    """A scene's map, with all that is needed to write it."""

    facts: SceneFacts
    georeference: Georeference | None
    codes: np.ndarray
    confidence: np.ndarray


def predict_scene(model: "SceneEstimator", scene: Scene, check_units: bool) -> SceneMap:
    codes = np.empty(scene.shape[:2], model.class_table_.dtype)
    confidence = np.empty(scene.shape[:2], np.float32)
    for part in model.predict_windows(scene, check_units=check_units):
        codes[part.window], confidence[part.window] = part.codes, part.confidence
    return SceneMap(scene_facts(scene), scene.georeference, codes, confidence)


def predict_scenes(
    predict: Callable[[int], SceneMap], count: int, may_fail: bool
) -> Iterator[SceneMap | Exception]:
    """Each scene's map or, if scenes ``may_fail``, what was wrong with it."""

    def attempt(place: int) -> SceneMap | Exception:
        try:
            return predict(place)
        except (InputError, OSError) as error:
            if may_fail:
                return error
            raise

    # With too few scenes to go round, the ranks share each one's tiles.
    maps = (shared_map if ranks()[1] <= count else map)(attempt, range(count))
    return iter(track(maps, "Scenes", count)) if count > 1 else maps


def write_maps(
    maps: Iterator[SceneMap | Exception], report: Report, source: Source, outputs: Outputs
) -> dict[int, np.ndarray]:
    """Write the maps and add them to the report. Returns thinned ones, by position, to plot."""
    assert report.model
    classes, clusters = report.model.class_table_, hasattr(report.model, "n_clusters")
    test = report.holdout and report.holdout.test
    scorer = Scorer(test, classes, clusters) if test else None
    report.areas, previews = Areas(classes), {}
    for place, (entry, scene) in enumerate(zip(source.entries, maps, strict=True)):
        rasters = outputs.of_scene(source, entry.name)
        if isinstance(scene, Exception):
            report.failures[entry.name] = str(scene)
            logger.error("%s was not mapped: %s", entry.name, scene)
            for output in rasters.values():
                remove_earlier(output)
            continue
        with all_or_none():
            for key, output in rasters.items():
                band = (scene.codes, classes) if key == "map" else (scene.confidence, None)
                write_band(output, *band, scene.georeference)
        if scorer:
            scorer.add(place, scene.codes, scene.confidence)
        report.areas.include(areas := Areas.of(scene.codes, classes, scene.georeference))
        facts = {key: value for key, value in scene.facts.items() if key != "classes"}
        path = rasters["map"].path if "map" in rasters else None
        report.scenes.append(facts | {"map": path, "areas": areas.per_class()})
        if len(previews) < _PLOTTED_SCENES:
            previews[place] = thin(scene.codes)
    if scorer:
        scorer.finish(report)
    return previews
