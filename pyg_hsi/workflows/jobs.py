"""Classify, cluster or predict, from input files to output files."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import cache, partial
from pathlib import Path
from typing import Any

from pyg_hsi.api import load_model
from pyg_hsi.data.scene import Scene
from pyg_hsi.data.splits import SplitSpec
from pyg_hsi.errors import InputError
from pyg_hsi.estimators.registry import DEFAULT_MODEL, STORABLE
from pyg_hsi.evaluation.experiments.recipes import Recipe, import_class
from pyg_hsi.evaluation.holdout import Holdout
from pyg_hsi.evaluation.report import Report
from pyg_hsi.io.scene_lists import SceneEntry
from pyg_hsi.workflows.info import note_losses
from pyg_hsi.workflows.outputs import Outputs
from pyg_hsi.workflows.source import Source


def classify(
    source: Source,
    outputs: Outputs,
    model: Any = DEFAULT_MODEL,
    *,
    settings: Mapping[str, Any] | None = None,
    split: str | None = None,
    buffer: int = 3,
    seed: int = 0,
    device: str | None = None,
) -> Report:
    """Train on the source's labels, map its scenes, and score the held-out labels if any.

    ``model`` is anything that :func:`pyg_hsi.benchmark` takes, and ``settings`` its arguments.
    """
    choices = {"model": model, "set": settings, "split": split, "buffer": buffer}
    report = _new_report(source, outputs, **choices, seed=seed, device=device)
    source.require_labels()
    if split is not None:
        SplitSpec.parse(split)
    elif outputs.confusion and source.test_labels is None:
        raise InputError("A confusion matrix needs test pixels. Give --split or --test-labels.")
    with outputs.checked(source):
        with report.watch.stage("load"):
            report.model = _build(Recipe.of(model), False, settings, seed, device, outputs)
        with report.watch.stage("read"):
            scenes, labels = source.read()
            test_labels = source.read_test_labels(scenes)
        with report.watch.stage("split"):
            holdout = Holdout.for_training(scenes, labels or [], split, test_labels, seed, buffer)
        del labels, test_labels  # the holdout has its own, and each is as large as the map
        return _fit_and_map(report, source, outputs, scenes, holdout)


def cluster(
    source: Source,
    outputs: Outputs,
    n_clusters: int,
    model: Any = DEFAULT_MODEL,
    *,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    device: str | None = None,
) -> Report:
    """Find clusters that all the source's scenes share. Its labels only score the result."""
    choices = {"model": model, "set": settings, "n_clusters": n_clusters}
    report = _new_report(source, outputs, **choices, seed=seed, device=device)
    if "n_clusters" in (settings or {}):
        raise InputError("Give the number of clusters with -k alone, not as a setting.")
    if outputs.confusion or outputs.tsne:
        source.require_labels()
    with outputs.checked(source):
        with report.watch.stage("load"):
            settings = {**(settings or {}), "n_clusters": n_clusters}
            report.model = _build(Recipe.of(model, True), True, settings, seed, device, outputs)
        with report.watch.stage("read"):
            if hasattr(report.model, "check_memory"):  # needs only headers; reading needs the cubes
                report.model.check_memory([source.open(entry) for entry in source.entries])
            scenes, labels = source.read()
        holdout = Holdout.for_scoring(scenes, labels)
        del labels
        return _fit_and_map(report, source, outputs, scenes, holdout)


def predict(
    model_file: str | Path,
    source: Source,
    outputs: Outputs,
    *,
    network: str | None = None,
    device: str | None = None,
    check_units: bool = True,
) -> Report:
    """Map scenes with a saved model. Of several, one that fails is listed in ``failures``.

    ``network`` is the ``my_package:MyNetwork`` of a model that was trained with a user's own.
    """
    choices = {"model_file": model_file, "network": network, "check_units": check_units}
    report = _new_report(source, outputs, **choices, device=device)
    outputs.refuse("predict", "confusion", "tsne")
    with outputs.checked(source, model_file):
        with report.watch.stage("load"):
            own = {"network": import_class(network)} if network else {}
            report.model = load_model(model_file, device=device, **own)
        openers: list[Any] = [partial(_open, source, entry) for entry in source.entries]
        if not source.several:
            openers = [cache(openers[0])]  # the plot needs the scene again
        return _map(report, source, outputs, openers, check_units)


def _new_report(source: Source, outputs: Outputs, **choices: Any) -> Report:
    if choices.get("seed", 0) not in range(2**32):
        raise InputError(f"The seed must be from 0 to {2**32 - 1}; got {choices['seed']}.")
    return Report(asdict(source) | choices | {"outputs": asdict(outputs)})


def _build(
    recipe: Recipe,
    clusters: bool,
    settings: Mapping[str, Any] | None,
    seed: int,
    device: str | None,
    outputs: Outputs,
) -> Any:
    from pyg_hsi.estimators.base import SceneEstimator

    if recipe.clusters != clusters:
        kind, command = ("clusterer", "cluster") if recipe.clusters else ("classifier", "classify")
        raise InputError(f"{recipe.name} is a {kind}. Use it with pyg-hsi {command}.")
    model = recipe.changed(settings or {}).build(seed, device)
    if not isinstance(model, SceneEstimator):
        raise InputError(
            f"{recipe.name} cannot map by window. Derive it from pyg_hsi.estimators.Classifier "
            "or Clusterer, or use it in benchmark."
        )
    if outputs.save and not any(cls.__name__ in STORABLE for cls in type(model).__mro__):
        raise InputError(f"{recipe.name} is not in the registry, so cannot be saved.")
    return model


def _fit_and_map(
    report: Report, source: Source, outputs: Outputs, scenes: list[Scene], holdout: Holdout
) -> Report:
    report.holdout = holdout
    for scene in scenes:
        note_losses(scene)
    with report.watch.stage("train"):
        report.model.fit(scenes, holdout.train or None)
    openers = [partial(scenes.__getitem__, place) for place in range(len(scenes))]
    return _map(report, source, outputs, openers, check_units=True)


def _open(source: Source, entry: SceneEntry) -> Scene:
    note_losses(scene := source.open(entry))
    return scene


def _map(
    report: Report, source: Source, outputs: Outputs, openers: list[Any], check_units: bool
) -> Report:
    # It imports scikit-learn, which a mistake in the arguments should not have to wait for.
    from pyg_hsi.workflows.mapper import Mapper

    return Mapper(report, source, outputs).run(openers, check_units)
