"""Score a job's maps one scene at a time: by pixel, by object, and with an interval."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pyg_hsi.data.classes import ClassTable
from pyg_hsi.data.labels import Labels
from pyg_hsi.evaluation.calibration import Calibration
from pyg_hsi.evaluation.intervals import accuracy_interval
from pyg_hsi.evaluation.report import Report
from pyg_hsi.evaluation.scores import ClassScores, Scores
from pyg_hsi.evaluation.tally import Tally, map_windows
from pyg_hsi.evaluation.units import cross_counts, numbered, scene_units

logger = logging.getLogger(__name__)


class Scorer:
    """Compares maps with test labels.

    Args:
        test: Each scene's labels, on one class table.
        classes: The maps' class table.
        clusters: The maps hold clusters, which have no calibration and no interval.
        train: Each scene's training labels, if any, to tell of objects that are not held out.
        units: What the interval resamples, as their kind and for each scene each labelled pixel's
            unit. By default held-out scenes, or else objects, or else the labels' regions.
    """

    def __init__(
        self,
        test: list[Labels],
        classes: ClassTable,
        clusters: bool = False,
        *,
        train: Sequence[Labels] = (),
        units: tuple[str, list[np.ndarray]] | None = None,
    ) -> None:
        self.test, self.classes, self.clusters, self.units = test, classes, clusters, units
        self.train = train
        self._pixels, self._objects = _Counts(self), _Counts(self)
        self._calibration: Calibration | None = None
        self._units_so_far = self._trained_objects = 0

    def add(
        self,
        place: int,
        codes: np.ndarray,
        confidence: np.ndarray | None = None,
        objects: np.ndarray | None = None,
    ) -> None:
        """Take the whole map of the scene at ``place``, and any ids of its objects."""
        test = self.test[place]
        scored = test.labelled & (codes != self.classes.nodata)
        for window in map_windows(codes.shape):
            self._pixels.tally.add(test.index[window], codes[window])
        if not scored.any():
            return
        units = self._units_of(place, objects)[scored[test.labelled]]
        truth, found = test.index[scored], codes[scored]
        right = self._pixels.count_units(place, units, truth, found)
        if confidence is not None and not self.clusters:
            self._calibration = self._calibration or Calibration()
            self._calibration.add(confidence[scored], right)
        if objects is not None and (inside := objects[scored] > 0).any():
            ids = objects[scored][inside]
            if self.train:
                trained = objects[self.train[place].labelled]
                self._trained_objects += len(np.intersect1d(ids, trained))
            ids = numbered(ids)
            units, truth, found = (_commonest(ids, one[inside]) for one in (units, truth, found))
            self._objects.tally.add(truth, found)
            self._objects.count_units(place, units, truth, found)

    def finish(self, report: Report) -> None:
        """Put the scores in ``report``."""
        kind = self.units[0] if self.units else "objects" if self._objects.rows else "regions"
        if not self.units and report.holdout and report.holdout.holds_out_scenes:
            kind = "scenes"
        report.scores = self._pixels.scores(kind)
        if self._objects.rows:
            by_object = replace(self._objects.scores(kind), counted="objects")
            report.scores = replace(report.scores, by_object=by_object)
        if self._trained_objects:
            logger.warning(
                "%d of the tested objects hold training pixels too, which flatters the scores. "
                "Hold out whole objects, with --folds or a regions split.",
                self._trained_objects,
            )
        report.calibration_error = self._calibration.error if self._calibration else None

    def _units_of(self, place: int, objects: np.ndarray | None) -> np.ndarray:
        if self.units:
            return self.units[1][place]
        units = scene_units(self.test[place], objects) + self._units_so_far
        self._units_so_far = int(units.max()) + 1
        return units


class _Counts:
    """The confusion matrix of pixels or of objects, and how many are right in each unit."""

    def __init__(self, scorer: Scorer) -> None:
        self.classes, self.clusters = scorer.classes, scorer.clusters
        self.tally = Tally(scorer.test[0].classes)
        self.rows: list[np.ndarray] = []  # scene, unit, wrong and right

    def count_units(
        self, place: int, units: np.ndarray, truth: np.ndarray, found: np.ndarray
    ) -> np.ndarray:
        """Take positions in the labels' table and the map's codes. Returns where they agree."""
        labelled = self.tally.classes
        matches = [-1] * len(labelled) if self.clusters else self.classes.find(labelled)
        right = found == self.classes.to_codes(np.array(matches))[truth]
        counts = cross_counts(units, right.view(np.uint8), 2).toarray()
        present = np.flatnonzero(counts.any(1))
        self.rows.append(np.c_[np.full(len(present), place), present, counts[present]])
        return right

    def scores(self, kind: str) -> Scores:
        scores = self.tally.scores(self.classes, self.clusters)
        if not isinstance(scores, ClassScores):
            return scores
        scenes, units, wrong, right = np.concatenate(self.rows).T
        units = numbered(scenes if kind == "scenes" else units)
        interval = accuracy_interval(np.bincount(units, right), np.bincount(units, wrong + right))
        return replace(scores, oa_interval=interval, interval_units=(int(units.max()) + 1, kind))


def _commonest(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The value that most members of each group have."""
    return cross_counts(groups, values, int(values.max()) + 1).argmax(axis=1).ravel()
