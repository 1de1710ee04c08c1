"""One model, trained and scored on one split, and its record on disk."""

import json
import logging
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pyg_hsi import plot
from pyg_hsi.data.scene import Scene
from pyg_hsi.evaluation.experiments.costs import Stopwatch, peak_memory
from pyg_hsi.evaluation.experiments.fingerprint import file_digest, local_sources
from pyg_hsi.evaluation.experiments.recipes import Recipe
from pyg_hsi.evaluation.files import Json, plain, to_json, write_arrays, write_text
from pyg_hsi.evaluation.holdout import Holdout
from pyg_hsi.evaluation.scores import Scores
from pyg_hsi.evaluation.tally import evaluate
from pyg_hsi.plot.preview import thin

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    """What a run measured, and the arrays from which its figures are drawn."""

    record: Json
    arrays: dict[str, np.ndarray]

    @classmethod
    def measure(
        cls, recipe: Recipe, scenes: list[Scene], holdout: Holdout, seed: int, device: str | None
    ) -> Run:
        """Fit a new model, map each scene that has test labels, and score the maps."""
        model, watch = recipe.build(seed, device), Stopwatch()
        tested = holdout.tested
        with peak_memory() as memory:
            with watch.stage("train_seconds"):
                data = (scenes,) if recipe.clusters else (scenes, holdout.train)
                model.fit(*(part[0] if len(scenes) == 1 else part for part in data))
            with watch.stage("predict_seconds"):
                maps = [np.asarray(model.predict(scenes[place])) for place in tested]
        classes = getattr(model, "class_table_", None)
        if classes is None and not recipe.clusters:
            classes = holdout.train[0].classes
        labels = [holdout.test[place] for place in tested]
        scores = evaluate(maps, labels, clusters=recipe.clusters, classes=classes)
        weights = flops = features = None
        if hasattr(model, "network_"):
            weights = sum(weight.numel() for weight in model.network_.parameters())
        try:
            if hasattr(model, "count_flops"):
                flops = model.count_flops()
            if hasattr(model, "embed"):
                features = plot.sample_features(model, scenes[tested[0]], labels[0])
        except Exception as error:  # from a user's network, which must not cost a finished run
            logger.warning("Could not look into %s: %s", recipe.name, error)
        arguments = recipe.arguments(seed, device)  # of which paper=True changes some
        record = {
            "model": recipe.name,
            "seed": seed,
            "settings": {key: getattr(model, key, one) for key, one in arguments.items()},
            "choices": model.describe() if hasattr(model, "describe") else {},
            "history": getattr(model, "history_", None),
            "split": holdout.facts,
            "scores": scores.to_dict(),
            "costs": {"parameters": weights, "flops": flops} | watch.seconds | memory,
        }
        # Only now has the model imported all that it needs.
        sources = local_sources() if recipe.has_user_code else {}
        arrays = {"map": thin(maps[0]), "sources": np.array(list(sources.items()), str)}
        if features:
            arrays |= {"features": features.values, "classes": features.classes}
        return cls(plain(record), arrays)

    @property
    def scores(self) -> Scores:
        return Scores.from_dict(self.record["scores"])

    def save(self, stem: Path) -> None:
        """The record comes last, so that it stands only for a run that is whole."""
        write_arrays(stem.with_suffix(".npz"), self.arrays)
        write_text(stem.with_suffix(".json"), to_json(self.record))

    @classmethod
    def load(cls, stem: Path) -> Run | None:
        """The saved run, unless it is missing or damaged, or a module of the user's has changed."""
        try:
            record = json.loads(stem.with_suffix(".json").read_bytes())
            with np.load(stem.with_suffix(".npz")) as file:
                run = cls(record, dict(file))
            if any(file_digest(path) != digest for path, digest in run.arrays["sources"]):
                return None
        except OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile:
            return None
        return run if isinstance(record, dict) and {"scores", "costs"} <= record.keys() else None
