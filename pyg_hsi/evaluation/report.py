"""What one run of a model did and found, as text and as JSON."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from pyg_hsi.evaluation.areas import Areas
from pyg_hsi.evaluation.experiments.costs import Stopwatch
from pyg_hsi.evaluation.experiments.fingerprint import versions
from pyg_hsi.evaluation.files import Json, plain
from pyg_hsi.evaluation.holdout import Holdout
from pyg_hsi.evaluation.scores import ClassScores, Scores
from pyg_hsi.evaluation.tables import Table, percent
from pyg_hsi.strings import one_line

if TYPE_CHECKING:
    from pyg_hsi.estimators.base import SceneEstimator


@dataclass
class Report:
    """What a command did and found. Print it, or take :meth:`to_dict`. Unused parts stay empty."""

    settings: Json
    watch: Stopwatch = field(default_factory=Stopwatch)
    model: "SceneEstimator | None" = None
    holdout: Holdout | None = None
    scores: Scores | None = None
    calibration_error: float | None = None
    areas: Areas | None = None
    scenes: list[Json] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    """By name, why a scene could not be mapped."""

    def to_dict(self) -> Json:
        """Plain values, with scores as fractions."""
        model = self.model and {
            "class": type(self.model).__name__,
            "settings": self.model.get_params(deep=False),
            "choices": self.model.describe(),
        }
        calibration = {"calibration_error": self.calibration_error}
        content = {
            "settings": self.settings,
            "versions": versions(),
            "model": model,
            "split": self.holdout and self.holdout.facts,
            "scores": self.scores and self.scores.to_dict() | calibration,
            "areas": self.areas and self.areas.per_class(),
            "scenes": self.scenes,
            "failures": self.failures,
            "seconds": self.watch.seconds,
        }
        return plain(content)

    def __str__(self) -> str:
        lines = []
        for key, choice in plain(self.model.describe() if self.model else {}).items():
            lines.append(
                one_line(f"{key[:1].upper()}{key[1:].replace('_', ' ')}: {_in_words(choice)}")
            )
        if self.holdout and (self.holdout.train or self.holdout.test):
            lines.append(str(self.holdout))
        elif self.scores:
            lines.append("No split: every label given is scored, even if it trained the model.")
        if self.calibration_error is not None:
            lines.append(f"Calibration error {percent(self.calibration_error)}%")
        if self.scores:
            lines.append(self.scores.headline())
        return "\n\n".join([*map(str, self._tables()), "\n".join(lines)]).strip("\n")

    def _tables(self) -> list[Table]:
        """One table where scores and areas are of the same classes; for clusters, two."""
        tables = [self.scores.table()] if self.scores else []
        if self.areas is None:
            return tables
        classes = self.areas.classes
        table = Table(["Class"], [[name] for name in classes.names])
        places = list(range(len(classes)))
        if isinstance(self.scores, ClassScores):
            table, places = tables.pop(), classes.find(self.scores.classes)
        for heading, cells in self._columns(self.areas).items():
            table = table.with_column(heading, [cells[at] if at >= 0 else "-" for at in places])
        return [table, *tables]

    def _columns(self, areas: Areas) -> dict[str, list[str]]:
        columns = {}
        if self.holdout and self.holdout.train:
            trained = np.sum([one.counts() for one in self.holdout.train], axis=0)
            columns["Trained"] = [f"{count:,}" for count in trained]
        columns["Map pixels"] = [f"{count:,}" for count in areas.pixels]
        if (total := areas.square_metres.sum()) > 0 and math.isfinite(total):
            unit, size = ("ha", 1e4) if total >= 1e5 else ("m2", 1)
            columns[f"Area {unit}"] = [f"{area / size:,.2f}" for area in areas.square_metres]
        return columns


def _in_words(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} ({_in_words(one)})" for key, one in value.items())
    if isinstance(value, list):
        return ", ".join(_in_words(one) for one in value)
    return f"{value:.3g}" if isinstance(value, float) else str(value)
