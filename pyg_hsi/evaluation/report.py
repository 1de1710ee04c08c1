"""What one run of a model did and found, as text and as JSON."""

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
    from pyg_hsi.evaluation.estimates import AreaEstimates
    from pyg_hsi.evaluation.folds import Folds

_EXPECTED = "expected accuracy away from the labels"
_OF_THE_TRAINING_SCENES = {
    _EXPECTED: "Away from the labels, expect about {:.0%} of the map to be right.",
    "share of the map decided by position": (
        "{:.0%} of the map was decided by position, and not by spectrum."
    ),
}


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
    folds: "Folds | None" = None
    estimates: "AreaEstimates | None" = None
    warnings: list[str] = field(default_factory=list)
    command: str | None = None
    """The command line that repeats the run."""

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
            "folds": self.folds and self.folds.facts,
            "scores": self.scores and self.scores.to_dict() | calibration,
            "areas": self.areas and self.areas.per_class(),
            "estimates": self.estimates and self.estimates.to_dict(),
            "scenes": self.scenes,
            "failures": self.failures,
            "warnings": self.warnings,
            "command": self.command,
            "seconds": self.watch.seconds,
        }
        return plain(content)

    def __str__(self) -> str:
        lines = [*self.choices(), *self.outlook(), *self.findings()]
        return "\n\n".join([*map(str, self.tables()), "\n".join(lines)]).strip("\n")

    def choices(self) -> list[str]:
        """A line for each thing that the model chose for itself."""
        return [
            one_line(f"{key[:1].upper()}{key[1:].replace('_', ' ')}: {_in_words(choice)}")
            for key, choice in plain(self.model.describe() if self.model else {}).items()
            if key not in _OF_THE_TRAINING_SCENES
        ]

    def outlook(self) -> list[str]:
        """Lines on how far the model itself trusts its map of the scenes that it trained on."""
        described = dict(self.model.describe()) if self.model and self.holdout else {}
        if self.folds:  # they measure what the model only estimates
            described.pop(_EXPECTED, None)
        return [
            sentence.format(described[key])
            for key, sentence in _OF_THE_TRAINING_SCENES.items()
            if described.get(key) is not None
        ]

    def findings(self) -> list[str]:
        """Lines on how the map was tested, and on its overall scores."""
        lines = self.estimates.summary() if self.estimates else []
        if self.folds:
            lines.append(str(self.folds))
            if self.settings.get("min_area"):
                lines.append("The scores are of the map before its small regions were merged.")
            if self.settings.get("unknown"):
                lines.append("The scores are of the map before any pixel was called unknown.")
        elif self.holdout and (self.holdout.train or self.holdout.test):
            lines.append(str(self.holdout))
        elif self.scores:
            lines.append("No split: every label given is scored, even if it trained the model.")
        if self.calibration_error is not None:
            lines.append(f"Calibration error {percent(self.calibration_error)}%")
        return lines + (self.scores.summary() if self.scores else [])

    def tables(self) -> list[Table]:
        """One table where scores and areas are of the same classes; for clusters, two."""
        if self.estimates:
            return [self.estimates.table()]
        tables = [self.scores.table()] if self.scores else []
        if self.areas is None:
            return tables
        classes = self.areas.classes
        table = Table(["Class"], [[name] for name in classes.names])
        places = list(range(len(classes)))
        if isinstance(self.scores, ClassScores):
            table, places = tables.pop(), classes.find(self.scores.classes)
            unscored = sorted(set(range(len(classes))) - set(places))
            blank = ["-"] * (len(table.header) - 1)
            rows = [*table.rows, *([classes.names[at], *blank] for at in unscored)]
            table, places = Table(table.header, rows), places + unscored
        for heading, cells in self._columns(self.areas).items():
            table = table.with_column(heading, [cells[at] if at >= 0 else "-" for at in places])
        return [table, *tables]

    def _columns(self, areas: Areas) -> dict[str, list[str]]:
        columns = {}
        if self.holdout and self.holdout.train:
            counts = np.sum([one.counts() for one in self.holdout.train], axis=0)
            places = areas.classes.find(self.holdout.train[0].classes)
            trained = np.bincount(places, counts, len(areas.classes)).astype(int)
            columns["Trained"] = [f"{count:,}" for count in trained]
        if areas.objects.any():
            columns["Objects"] = [f"{count:,}" for count in areas.objects]
        columns["Map pixels"] = [f"{count:,}" for count in areas.pixels]
        if areas.unit:
            unit, size = areas.unit
            columns[f"Area {unit}"] = [f"{area / size:,.2f}" for area in areas.square_metres]
        return columns


def _in_words(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} ({_in_words(one)})" for key, one in value.items())
    if isinstance(value, list):
        return ", ".join(_in_words(one) for one in value)
    return f"{value:.3g}" if isinstance(value, float) else str(value)
