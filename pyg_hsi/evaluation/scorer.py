"""Score a job's maps, one scene at a time."""

import numpy as np

from pyg_hsi.data.classes import ClassTable
from pyg_hsi.data.labels import Labels
from pyg_hsi.evaluation.calibration import Calibration
from pyg_hsi.evaluation.report import Report
from pyg_hsi.evaluation.tally import Tally, map_windows


class Scorer:
    """Compares maps in the codes of ``classes`` with each scene's ``test`` labels."""

    def __init__(self, test: list[Labels], classes: ClassTable, clusters: bool = False) -> None:
        self.test, self.classes, self.clusters = test, classes, clusters
        self._tally, self._calibration = Tally(test[0].classes), Calibration()

    def add(
        self,
        place: int,
        codes: np.ndarray,
        confidence: np.ndarray,
        objects: np.ndarray | None = None,
    ) -> None:
        """Take the whole map of the scene at ``place``."""
        for window in map_windows(codes.shape):
            test = Labels(self.test[place].index[window], self.test[place].classes)
            self._tally.add(test.index, codes[window])
            if not self.clusters:
                right = codes[window] == np.asarray(test.with_classes(self.classes))
                self._calibration.add(confidence[window][test.labelled], right[test.labelled])

    def finish(self, report: Report) -> None:
        """Put the scores in ``report``."""
        report.scores = self._tally.scores(self.classes, self.clusters)
        report.calibration_error = None if self.clusters else self._calibration.error
