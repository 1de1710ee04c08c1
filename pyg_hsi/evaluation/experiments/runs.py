"""One model, trained and scored on one split, and its record on disk."""

import json
import logging
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pyg_hsi.data.scene import Scene
from pyg_hsi.evaluation.experiments.costs import (
    Stopwatch,
    count_flops,
    count_parameters,
    peak_memory,
)
from pyg_hsi.evaluation.experiments.recipes import Recipe
from pyg_hsi.evaluation.files import plain, write_arrays, write_json
from pyg_hsi.evaluation.holdout import Holdout
from pyg_hsi.evaluation.scores import Scores
from pyg_hsi.evaluation.tally import evaluate
from pyg_hsi.plot.features import sample_features
from pyg_hsi.plot.preview import thin

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    """What a run measured, and the arrays from which its figures are drawn."""

    record: dict[str, Any]
    arrays: dict[str, np.ndarray]

    @classmethod
    def measure(
        cls, recipe: Recipe, scenes: list[Scene], holdout: Holdout, seed: int, device: str | None
    ) -> "Run":
        """Fit a new model, map each scene that has test labels, and score the maps."""
        model, watch = recipe.build(seed, device), Stopwatch()
        tested = holdout.tested
        with peak_memory() as memory:
            with watch.stage("train_seconds"):
                data: list[Any] = [scenes] if recipe.clusters else [scenes, holdout.train]
                model.fit(*(part[0] if len(scenes) == 1 else part for part in data))
            with watch.stage("predict_seconds"):
                maps = [np.asarray(model.predict(scenes[place])) for place in tested]
        classes = getattr(model, "class_table_", None)
        if classes is None and not recipe.clusters:
            classes = holdout.train[0].classes
        labels = [holdout.test[place] for place in tested]
        scores = evaluate(maps, labels, clusters=recipe.clusters, classes=classes)
        size = {"parameters": count_parameters(model), "flops": _if_possible(count_flops, model)}
        record = {
            "model": recipe.name,
            "seed": seed,
            "settings": recipe.arguments(seed, device),
            "choices": model.describe() if hasattr(model, "describe") else {},
            "split": holdout.facts,
            "scores": scores.to_dict(),
            "costs": size | watch.seconds | memory,
        }
        arrays = {"map": thin(maps[0])}
        shown = scenes[tested[0]], labels[0]
        if hasattr(model, "embed") and (features := _if_possible(sample_features, model, *shown)):
            arrays |= {"features": features.values, "classes": features.classes}
        return cls(plain(record), arrays)

    @property
    def scores(self) -> Scores:
        return Scores.from_dict(self.record["scores"])

    def save(self, stem: Path) -> None:
        """The record comes last, so that it stands only for a run that is whole."""
        write_arrays(stem.with_suffix(".npz"), **self.arrays)
        write_json(stem.with_suffix(".json"), self.record)

    @classmethod
    def load(cls, stem: Path) -> "Run | None":
        """The saved run, unless it is missing or damaged."""
        try:
            record = json.loads(stem.with_suffix(".json").read_bytes())
            with np.load(stem.with_suffix(".npz")) as file:
                run = cls(record, dict(file))
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            return None
        return run if isinstance(record, dict) and {"scores", "costs"} <= record.keys() else None


def _if_possible(probe: Callable[..., Any], model: Any, *arguments: Any) -> Any:
    """A user's network may not bear being looked into, which must not cost a finished run."""
    try:
        return probe(model, *arguments)
    except Exception as error:
        logger.warning("Could not %s: %s", probe.__name__.replace("_", " "), error)
        return None
