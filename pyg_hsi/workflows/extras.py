"""The outputs beside the maps: model file, pictures and report."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from pyg_hsi import plot
from pyg_hsi.data.scene import Scene
from pyg_hsi.evaluation.files import to_json
from pyg_hsi.evaluation.report import Report
from pyg_hsi.io.atomic import replacing, writing
from pyg_hsi.plot.checks import picture_format
from pyg_hsi.workflows.outputs import Outputs


class Extras:
    """Writes to hidden files, which take their names when ``stack`` closes without an error."""

    def __init__(self, outputs: Outputs, stack: ExitStack) -> None:
        self.outputs = outputs
        paths = outputs.report, outputs.save, outputs.plot, outputs.confusion, outputs.tsne
        # Places are kept in this order, so that the report appears last.
        self._places = {path: stack.enter_context(ExitStack()) for path in paths if path}

    def save_model(self, model: Any) -> None:
        if path := self.outputs.save:
            with writing(Path(path)):
                model.save(self._hidden(path))

    def write_report(self, report: Report) -> None:
        if path := self.outputs.report:
            self._write(path, to_json(report.to_dict()).encode())

    def draw(
        self,
        report: Report,
        openers: Sequence[Callable[[], Scene]] = (),
        maps: Sequence[tuple[int, str, np.ndarray]] = (),
    ) -> None:
        """``maps`` holds the position, name and thinned map of each scene to show."""
        if self.outputs.plot and maps:
            from pyg_hsi.workflows.overview import plot_overview

            shown = [(at, name, openers[at](), codes) for at, name, codes in maps]
            self._draw(self.outputs.plot, plot_overview(report, shown))
        if self.outputs.confusion:
            self._draw(self.outputs.confusion, plot.plot_confusion(report.scores))
        if self.outputs.tsne and (holdout := report.holdout):
            each = holdout.test or holdout.train
            at = max(range(len(each)), key=lambda place: np.count_nonzero(each[place].labelled))
            features = plot.sample_features(report.model, openers[at](), each[at])
            self._draw(self.outputs.tsne, plot.plot_tsne(features, each[at].classes))

    def _draw(self, path: str | Path, picture: Any) -> None:
        self._write(path, picture.render(picture_format(path)))

    def _write(self, path: str | Path, content: bytes) -> None:
        with writing(Path(path)):
            self._hidden(path).write_bytes(content)

    def _hidden(self, path: str | Path) -> Path:
        return self._places[path].enter_context(replacing(path))
