"""Compare models on the same splits, over several seeds, in a way that can be resumed."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pyg_hsi.data.labels import Labels, share_classes
from pyg_hsi.data.scene import Scene, as_scenes
from pyg_hsi.errors import InputError
from pyg_hsi.estimators.training.parallel import ranks, shared_map
from pyg_hsi.evaluation.experiments.fingerprint import fingerprint, versions
from pyg_hsi.evaluation.experiments.results import Entry, Results
from pyg_hsi.evaluation.experiments.runs import Run
from pyg_hsi.evaluation.experiments.variants import Variant, plan_variants
from pyg_hsi.evaluation.files import file_name, make_folder, write_arrays
from pyg_hsi.evaluation.holdout import Holdout
from pyg_hsi.evaluation.tally import per_scene
from pyg_hsi.progress import track

logger = logging.getLogger(__name__)


def benchmark(
    scene: Any,
    labels: Any,
    models: Sequence[Any] | Mapping[str, Any],
    split: str | None = None,
    *,
    seeds: int | Sequence[int] = 5,
    folder: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    test_labels: Any = None,
    buffer: int = 3,
    n_clusters: int | None = None,
    device: str | None = None,
    tsne: bool = False,
) -> Results:
    """Train and score each model once for each seed. All models get the same splits.

    Args:
        scene: A ``Scene`` or an array, or a list of them.
        labels: Its ``Labels`` or codes, or a list of them.
        models: Registry names, ``my_package:MyModel``, estimators, or classes of estimators or
            of PyG networks; or a mapping to these from the names to show. All classify, or all
            cluster.
        split: As for :func:`pyg_hsi.split`. Without one, clusterers are scored on all labels.
        seeds: How many, from 0, or which. A seed draws the split and seeds the model.
        folder: Gets the tables, figures, splits and a record of each run. A run that is recorded
            there with the same data, settings and code is not repeated.
        settings: Estimator arguments, for each model that takes them.
        sweep: Values to try for a setting or for ``"split"``, one key at a time.
        test_labels: A fixed test set, in place of ``split``.
        buffer: For a ``blocks`` split.
        n_clusters: By default the number of classes.
        device: For each model that takes one.
        tsne: Also draw the t-SNE of each model's features.

    Example:
        >>> codes = np.repeat([[1], [2]], 20, axis=1)
        >>> cube = codes[..., None] + np.random.default_rng(0).normal(0, 0.1, (2, 20, 3))
        >>> results = benchmark(cube, codes, ["svm"], "random:5", seeds=2)
        >>> results["svm"].mean("oa"), len(results["svm"].runs)
        (1.0, 2)
    """
    seeds = _check_seeds(seeds)
    scenes = as_scenes(scene)
    fixed = None if test_labels is None else share_classes(per_scene(test_labels))
    study = _Study(scenes, share_classes(per_scene(labels)), fixed, buffer, device)
    classes = np.count_nonzero(np.sum([one.counts() for one in study.labels], axis=0))
    variants = plan_variants(
        models, split, fixed is not None, settings or {}, sweep or {}, n_clusters, int(classes)
    )
    # Every model is tried early, and ranks that wait for each other work on the same model.
    rank, size = ranks()
    turns = [seeds[first : first + size] for first in range(0, len(seeds), size)]
    jobs = [(variant, seed) for turn in turns for variant in variants for seed in turn]
    runs = study.run(jobs, None if folder is None else Path(folder))
    entries = [
        Entry(one, [run for run, job in zip(runs, jobs) if job[0] is one]) for one in variants
    ]
    results = Results(", ".join(one.name for one in scenes), seeds, entries)
    if folder is not None and rank == 0:
        from pyg_hsi.evaluation.experiments.figures import write_figures

        results.write(Path(folder))
        holdouts = {one.split: study.holdout(one.split, seeds[0]) for one in variants}
        write_figures(Path(folder), results, scenes, holdouts, tsne)
    return results


@dataclass(frozen=True)
class _Study:
    """What all runs of a benchmark have in common."""

    scenes: list[Scene]
    labels: list[Labels]
    test_labels: list[Labels] | None
    buffer: int
    device: str | None

    def holdout(self, split: str | None, seed: int) -> Holdout:
        if split is None and self.test_labels is None:
            return Holdout.for_scoring(self.scenes, self.labels)
        return Holdout.for_training(
            self.scenes, self.labels, split, self.test_labels, seed, self.buffer
        )

    @cached_property
    def _digest(self) -> str:
        data = self.scenes, self.labels, self.test_labels
        return fingerprint([data, self.buffer, versions(), type(self)])

    def _name(self, variant: Variant, seed: int) -> str:
        """A run's file name. Two runs share one only if all that decides their result is equal."""
        recipe = variant.recipe
        key = [self._digest, variant.split, seed, recipe.cls, recipe.arguments(seed, self.device)]
        return f"{recipe.cls.__name__}-seed{seed}-{fingerprint(key)}"

    def run(self, jobs: list[tuple[Variant, int]], folder: Path | None) -> list[Run]:
        """Each job's run, from ``folder`` if it is recorded there."""
        [(names, done)] = shared_map(lambda _: self._resume(jobs, folder), [None])  # by rank 0
        todo = {name: job for name, job in zip(names, jobs) if name not in done}
        if done:
            logger.info("Reusing %d recorded runs; %d to go.", len(done), len(todo))
        measured = track(shared_map(self._measure, list(todo.values())), "Runs", len(todo))
        for run, name in zip(measured, todo):
            done[name] = run
            if folder is not None and ranks()[0] == 0:
                run.save(folder / "runs" / name)
            logger.info("%s, seed %d: %s", todo[name][0].name, todo[name][1], run.scores.headline())
        return [done[name] for name in names]

    def _resume(
        self, jobs: list[tuple[Variant, int]], folder: Path | None
    ) -> tuple[list[str], dict[str, Run]]:
        for variant, seed in jobs:
            variant.recipe.build(seed, self.device)
        for split, seed in dict.fromkeys((variant.split, seed) for variant, seed in jobs):
            holdout = self.holdout(split, seed)
            if folder is not None:
                _save_split(folder, holdout, seed)
        names = [self._name(*job) for job in jobs]
        if folder is None:
            return names, {}
        make_folder(folder / "runs")
        found = {name: Run.load(folder / "runs" / name) for name in names}
        return names, {name: run for name, run in found.items() if run}

    def _measure(self, job: tuple[Variant, int]) -> Run:
        variant, seed = job
        holdout = self.holdout(variant.split, seed)
        try:
            return Run.measure(variant.recipe, self.scenes, holdout, seed, self.device)
        except InputError as error:
            raise InputError(f"{variant.name}, seed {seed}: {error}") from error


def _save_split(folder: Path, holdout: Holdout, seed: int) -> None:
    if holdout.train:
        make_folder(folder / "splits")
        stem = f"{file_name(holdout.name)}-seed{seed}"
        for part, each in ("train", holdout.train), ("test", holdout.test):
            arrays = {f"scene_{place}": np.asarray(one) for place, one in enumerate(each)}
            write_arrays(folder / "splits" / f"{stem}-{part}.npz", **arrays)


def _check_seeds(seeds: int | Sequence[int]) -> list[int]:
    chosen = list(map(int, seeds if isinstance(seeds, Iterable) else range(seeds)))
    if not chosen or len({seed for seed in chosen if 0 <= seed < 2**32}) < len(chosen):
        raise InputError(f"Give one seed or more, each once and from 0 to 2^32 - 1; got {seeds}.")
    return chosen
