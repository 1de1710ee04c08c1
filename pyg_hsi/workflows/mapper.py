"""Map scenes with a fitted model, scoring and writing each window as it comes."""

import logging
from contextlib import ExitStack

import numpy as np

from pyg_hsi.data.labels import Labels
from pyg_hsi.data.scene import blank_scene
from pyg_hsi.estimators.base import Clusterer, Prediction
from pyg_hsi.evaluation.areas import Areas
from pyg_hsi.evaluation.calibration import Calibration
from pyg_hsi.evaluation.report import Report
from pyg_hsi.evaluation.tally import Tally
from pyg_hsi.io.atomic import all_or_none
from pyg_hsi.io.maps.rasters import open_band
from pyg_hsi.io.outputs import remove_earlier
from pyg_hsi.plot.preview import Preview
from pyg_hsi.progress import track
from pyg_hsi.workflows.outputs import Outputs, scene_outputs
from pyg_hsi.workflows.predictions import PredictedScene, Predictor, UnreadableScene
from pyg_hsi.workflows.source import Source

logger = logging.getLogger(__name__)

_PLOTTED_SCENES = 6


class Mapper:
    """Writes each scene's rasters, and adds scenes, areas and scores to a job's report."""

    def __init__(
        self, predictor: Predictor, report: Report, source: Source, outputs: Outputs
    ) -> None:
        self.predictor, self.report, self.source, self.outputs = predictor, report, source, outputs
        self.classes = predictor.model.class_table_
        self.clusters = isinstance(predictor.model, Clusterer)
        self.test = report.holdout.test if report.holdout else []
        self.tally = Tally(self.test[0].classes) if self.test else None
        self.calibration = Calibration()
        self.areas = report.areas = Areas(self.classes)
        self.previews: dict[int, np.ndarray] = {}

    def run(self) -> dict[int, np.ndarray]:
        """Map every scene. Returns thinned maps for the plot, by the position of their scene."""
        count = len(self.source.entries)
        scenes = self.predictor.predict_on_ranks(count)
        for place, ready in enumerate(track(scenes, "Scenes", count) if count > 1 else scenes):
            try:
                self._map(place, ready or self.predictor.predict(place))
            except UnreadableScene as error:
                # With test labels, the scores of the other scenes alone would mislead.
                if self.report.holdout or not self.source.several:
                    raise
                self._skip(self.source.entries[place].name, error)
        if self.tally:
            self.report.scores = self.tally.scores(self.classes, self.clusters)
            self.report.calibration_error = None if self.clusters else self.calibration.error
        return self.previews

    def _map(self, place: int, scene: PredictedScene) -> None:
        shape = scene.facts["height"], scene.facts["width"]
        grid, areas = blank_scene(shape, georeference=scene.georeference), Areas(self.classes)
        rasters = scene_outputs(self.outputs, self.source, self.source.entries[place].name)
        plotted = self.outputs.plot and len(self.previews) < _PLOTTED_SCENES
        preview = Preview(shape, self.classes.dtype) if plotted else None
        with all_or_none(), ExitStack() as stack:
            canvases = {}
            for key, output in rasters.items():
                classes = self.classes if key == "map" else None
                band = open_band(output, grid, classes, self.outputs.overwrite)
                canvases[key] = stack.enter_context(band)
            for part in scene.windows:
                values = {"map": part.codes, "confidence": part.confidence}
                for key, canvas in canvases.items():
                    canvas.write(part.window, values[key])
                if preview:
                    preview.write(part.window, part.codes)
                if self.tally:
                    self._score(self.tally, self.test[place], part)
                areas.add(part.window, part.codes, scene.georeference)
        if preview:
            self.previews[place] = preview.values
        self.areas.include(areas)
        facts = {key: value for key, value in scene.facts.items() if key != "classes"}
        path = rasters["map"].path if "map" in rasters else None
        self.report.scenes.append(facts | {"map": path, "areas": areas.per_class()})

    def _score(self, tally: Tally, test: Labels, part: Prediction) -> None:
        index = test.index[part.window]
        tally.add(index, part.codes)
        if not self.clusters:
            tested = index >= 0
            truth = self.classes.to_codes(np.array(self.classes.find(test.classes)))[index[tested]]
            self.calibration.add(part.confidence[tested], part.codes[tested] == truth)

    def _skip(self, name: str, error: UnreadableScene) -> None:
        self.report.failures[name] = str(error)
        logger.error("%s was not mapped: %s", name, error)
        for output in scene_outputs(self.outputs, self.source, name).values():
            remove_earlier(output)
