"""Map scenes with a fitted model, scoring and writing each window as it comes."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack

import numpy as np

from pyg_hsi.data.labels import Labels
from pyg_hsi.data.scene import Scene
from pyg_hsi.estimators.base import Clusterer, Prediction
from pyg_hsi.estimators.training.parallel import ranks
from pyg_hsi.evaluation.areas import Areas
from pyg_hsi.evaluation.calibration import Calibration
from pyg_hsi.evaluation.report import Report
from pyg_hsi.evaluation.tally import Tally
from pyg_hsi.io.maps.rasters import open_confidence, open_map
from pyg_hsi.plot.preview import Preview
from pyg_hsi.progress import track
from pyg_hsi.workflows.extras import Extras
from pyg_hsi.workflows.outputs import Outputs
from pyg_hsi.workflows.source import Source
from pyg_hsi.workflows.streams import Stream, UnreadableScene, predict_scenes

logger = logging.getLogger(__name__)

_PLOTTED_SCENES = 6


class Mapper:
    """Fills in a report that has its model and holdout, and writes all outputs."""

    def __init__(self, report: Report, source: Source, outputs: Outputs) -> None:
        self.report, self.source, self.model = report, source, report.model
        self.outputs = outputs if ranks()[0] == 0 else Outputs()
        self.classes, self.clusters = self.model.class_table_, isinstance(self.model, Clusterer)
        self.test = report.holdout.test if report.holdout else []
        self.tally = Tally(self.test[0].classes) if self.test else None
        self.calibration = Calibration()
        self.areas = report.areas = Areas(self.classes)
        self.previews: dict[int, np.ndarray] = {}

    def run(self, openers: Sequence[Callable[[], Scene]], check_units: bool) -> Report:
        """With one scene, no output appears before all are ready; with several, each map does."""
        # The stack unwinds backwards: the maps go first, since finishing them may yet fail.
        with ExitStack() as stack:
            extras = Extras(self.outputs, stack)
            extras.save_model(self.model)
            with self.report.watch.stage("predict"):
                streams = predict_scenes(self.model, openers, check_units)
                if self.source.several:
                    for place, stream in enumerate(track(streams, "Scenes", len(openers))):
                        self._map_one_of_several(place, stream)
                else:
                    self._map(0, next(streams), stack)
            if self.tally:
                self.report.scores = self.tally.scores(self.classes, self.clusters)
                self.report.calibration_error = None if self.clusters else self.calibration.error
            names = [entry.name if self.source.several else "" for entry in self.source.entries]
            with self.report.watch.stage("plot"):
                shown = [(at, names[at], codes) for at, codes in self.previews.items()]
                extras.draw(self.report, openers, shown)
            extras.write_report(self.report)
        return self.report

    def _map_one_of_several(self, place: int, stream: Stream | UnreadableScene) -> None:
        try:
            with ExitStack() as stack:
                self._map(place, stream, stack)
        except UnreadableScene as error:
            if self.report.holdout:  # scores of the other scenes alone would mislead
                raise
            name = self.source.entries[place].name
            self.report.failures[name] = str(error)
            logger.error("%s was not mapped: %s", name, error)

    def _map(self, place: int, stream: Stream | UnreadableScene, stack: ExitStack) -> None:
        if isinstance(stream, UnreadableScene):
            raise stream
        grid, areas = stream.grid, Areas(self.classes)
        path, confidence_path = self.outputs.rasters(self.source, self.source.entries[place].name)
        confidence = confidence_path and stack.enter_context(open_confidence(confidence_path, grid))
        canvas = path and stack.enter_context(open_map(path, grid, self.classes))
        plotted = self.outputs.plot and len(self.previews) < _PLOTTED_SCENES
        preview = Preview(grid.shape, self.classes.dtype) if plotted else None
        for part in stream.parts or ():
            if canvas:
                canvas.write(part.window, part.codes)
            if preview:
                preview.write(part.window, part.codes)
            if confidence:
                confidence.write(part.window, part.confidence)
            if self.tally:
                self._score(self.tally, self.test[place], part)
            areas.add(part.window, part.codes, grid.georeference)
        if preview:
            self.previews[place] = preview.values
        self.areas.include(areas)
        facts = {key: value for key, value in stream.facts.items() if key != "classes"}
        self.report.scenes.append(facts | {"map": path, "areas": areas.per_class()})

    def _score(self, tally: Tally, test: Labels, part: Prediction) -> None:
        index = test.index[part.window]
        tally.add(index, part.codes)
        if not self.clusters:
            tested = index >= 0
            truth = self.classes.to_codes(np.array(self.classes.find(test.classes)))[index[tested]]
            self.calibration.add(part.confidence[tested], part.codes[tested] == truth)
