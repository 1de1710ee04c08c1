"""Compare models on the same splits, over several seeds, in a way that can be resumed."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pyg_hsi.data.labels import Labels, LabelsLike, share_classes
from pyg_hsi.data.scene import Scene, ScenesLike, as_scenes
from pyg_hsi.errors import InputError
from pyg_hsi.estimators.training.parallel import ranks, shared_map
from pyg_hsi.evaluation.experiments import figures
from pyg_hsi.evaluation.experiments.fingerprint import fingerprint, package_digest, versions
from pyg_hsi.evaluation.experiments.results import TABLE_FILES, Entry, Results
from pyg_hsi.evaluation.experiments.runs import Run
from pyg_hsi.evaluation.experiments.variants import Variant, plan_variants
from pyg_hsi.evaluation.files import file_name, make_folder, write_arrays
from pyg_hsi.evaluation.holdout import Holdout
from pyg_hsi.evaluation.tally import per_scene
from pyg_hsi.io.marks import Kind, kind_of, mark
from pyg_hsi.io.outputs import Output, check_outputs
from pyg_hsi.progress import track

logger = logging.getLogger(__name__)


def benchmark(
    scene: ScenesLike,
    labels: LabelsLike | Sequence[LabelsLike],
    models: Sequence[object] | Mapping[str, object],
    split: str | None = None,
    *,
    seeds: int | Sequence[int] = 5,
    folder: str | Path | None = None,
    settings: Mapping[str, object] | None = None,
    sweep: Mapping[str, Sequence[object]] | None = None,
    test_labels: LabelsLike | Sequence[LabelsLike] | None = None,
    buffer: int = 3,
    n_clusters: int | None = None,
    device: str | None = None,
    tsne: bool = False,
    overwrite: bool = False,
    inputs: Iterable[Path] = (),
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
        overwrite: Replace files in ``folder`` even if they are not an earlier benchmark's.
        inputs: Files that are never replaced, beside the scenes' own.

    Returns:
        Each model's scores and costs, seed by seed.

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
    each = share_classes(per_scene(labels))
    classes = np.count_nonzero(np.sum([one.counts() for one in each], axis=0))
    variants = plan_variants(
        models, split, fixed is not None, settings or {}, sweep or {}, n_clusters, int(classes)
    )
    experiment = _Experiment(scenes, each, fixed, buffer, device)
    # Every model is tried early, and ranks that wait for each other work on the same model.
    rank, size = ranks()
    turns = [seeds[first : first + size] for first in range(0, len(seeds), size)]
    jobs = [(variant, seed) for turn in turns for variant in variants for seed in turn]
    root = None if folder is None or rank else Path(folder)
    pictures = figures.figure_names(variants, tsne)

    def prepare(_: None) -> tuple[list[str], dict[str, Run]]:
        for variant, seed in jobs:  # refuse a model or a split that cannot be made
            variant.recipe.build(seed, device)
        splits = {
            f"splits/{file_name(holdout.name)}-seed{seed}-{part}.npz": (spec, seed, part)
            for spec, seed in dict.fromkeys((variant.split, seed) for variant, seed in jobs)
            if (holdout := experiment.holdout(spec, seed)).train
            for part in ("train", "test")
        }
        names = experiment.run_names(jobs)
        if root is None:
            return names, {}
        protected = [*inputs, *(file for one in scenes for file in one.files)]
        _check_folder(root, [*TABLE_FILES, *splits], pictures, protected, overwrite)
        for name, (spec, seed, part) in splits.items():
            labels = getattr(experiment.holdout(spec, seed), part)
            write_arrays(root / name, {f"scene_{n}": np.asarray(x) for n, x in enumerate(labels)})
        return names, {name: run for name in names if (run := Run.load(root / "runs" / name))}

    [(names, done)] = shared_map(prepare, [None])  # by rank 0, for all
    todo = {name: job for name, job in zip(names, jobs) if name not in done}
    if done:
        logger.info("Reusing %d recorded runs; %d to go.", len(done), len(todo))
    measured = track(shared_map(experiment.measure, list(todo.values())), "Runs", len(todo))
    for run, (name, (variant, seed)) in zip(measured, todo.items()):
        done[name] = run
        if root:
            run.save(root / "runs" / name)
        logger.info("%s, seed %d: %s", variant.name, seed, run.scores.headline())

    entries = [
        Entry(one, [done[name] for name, job in zip(names, jobs) if job[0] is one])
        for one in variants
    ]
    results = Results(", ".join(one.name for one in scenes), seeds, entries)
    if root:
        results.write(root, overwrite=True)
        holdouts = {one.split: experiment.holdout(one.split, seeds[0]) for one in variants}
        for name, picture in zip(pictures, figures.draw_figures(results, scenes, holdouts, tsne)):
            picture.save(root / name, overwrite=True)
    return results


@dataclass(frozen=True)
class _Experiment:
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

    def run_names(self, jobs: list[tuple[Variant, int]]) -> list[str]:
        """File names, which two runs share only if all that decides their result is equal."""
        data = self.scenes, self.labels, self.test_labels, self.buffer
        common, names = fingerprint([data, versions(), package_digest()]), []
        for variant, seed in jobs:
            cls, arguments = variant.recipe.cls, variant.recipe.arguments(seed, self.device)
            digest = fingerprint([common, variant.split, seed, cls, arguments])
            names.append(f"{cls.__name__}-seed{seed}-{digest}")
        return names

    def measure(self, job: tuple[Variant, int]) -> Run:
        variant, seed = job
        holdout = self.holdout(variant.split, seed)
        try:
            return Run.measure(variant.recipe, self.scenes, holdout, seed, self.device)
        except InputError as error:
            raise InputError(f"{variant.name}, seed {seed}: {error}") from error


def _check_folder(
    root: Path, files: list[str], pictures: list[str], inputs: list[Path], overwrite: bool
) -> None:
    """Refuse to start if a file would be lost. Those in ``runs`` are ours by their digests."""
    outputs = [Output(root / name, Kind.BENCHMARK) for name in files]
    outputs += [Output(root / name, Kind.PICTURE) for name in pictures]
    folders = {root / "runs", *(one.path.parent for one in outputs)}
    found, summary = [one for one in outputs if one.path.exists()], root / "results.json"
    if kind_of(summary) == Kind.BENCHMARK and mark(Kind.BENCHMARK) not in summary.read_text():
        # Version 0.1.0 marked no file, so its summary stands for them all.
        found = [Output(summary, Kind.BENCHMARK, tuple({one.path for one in found} - {summary}))]
    check_outputs(found, inputs, overwrite)
    for folder in folders:
        make_folder(folder)


def _check_seeds(seeds: int | Sequence[int]) -> list[int]:
    chosen = list(map(int, seeds if isinstance(seeds, Iterable) else range(seeds)))
    if not chosen or len({seed for seed in chosen if 0 <= seed < 2**32}) < len(chosen):
        raise InputError(f"Give one seed or more, each once and from 0 to 2^32 - 1; got {seeds}.")
    return chosen
