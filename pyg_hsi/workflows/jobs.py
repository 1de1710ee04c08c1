"""Classify, cluster or predict, from input files to output files.

Each job checks its outputs, gets a fitted model, and hands it to ``_map_and_write``.
"""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from pyg_hsi.api import load_model
from pyg_hsi.data.scene import Scene
from pyg_hsi.data.splits import SplitSpec
from pyg_hsi.errors import InputError
from pyg_hsi.estimators.registry import DEFAULT_MODEL, check_storable
from pyg_hsi.estimators.training.parallel import ranks
from pyg_hsi.evaluation.experiments.recipes import Recipe, import_class
from pyg_hsi.evaluation.holdout import Holdout
from pyg_hsi.evaluation.report import Report
from pyg_hsi.io.atomic import all_or_none
from pyg_hsi.workflows.extras import draw_scenes, write_results
from pyg_hsi.workflows.info import log_left_out
from pyg_hsi.workflows.mapper import SceneMap, predict_scene, predict_scenes, write_maps
from pyg_hsi.workflows.outputs import Outputs, refuse
from pyg_hsi.workflows.source import Source

if TYPE_CHECKING:
    from pyg_hsi.estimators.base import SceneEstimator


def classify(
    source: Source,
    outputs: Outputs,
    model: "str | type | SceneEstimator" = DEFAULT_MODEL,
    *,
    settings: Mapping[str, object] | None = None,
    split: str | None = None,
    buffer: int = 3,
    seed: int = 0,
    device: str | None = None,
) -> Report:
    """Train on the source's labels, map its scenes, and score the held-out labels if any.

    Args:
        source: The scenes and their labels.
        outputs: The files to write.
        model: A name such as ``"svm"`` or ``"my_package:MyModel"``, an estimator or its class,
            or the class of a PyG network.
        settings: Arguments for the model.
        split: What trains, as for :func:`pyg_hsi.split`. Without it, every label does.
        buffer: In a ``blocks`` split, pixels this near a training pixel are not tested.
        seed: For the split and the model.
        device: Such as ``"cpu"``; by default CUDA when there is one.

    Returns:
        The fitted ``model``, its ``scores`` and the map's ``areas``, which print as a table.

    Example:
        >>> report = classify(Source("indian_pines"), Outputs("map.tif"), "svm", split="random:2")
        >>> report.scores.oa > 0.2, int(report.areas.pixels.sum())
        (True, 21025)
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
            estimator = _build(Recipe.of(model), False, settings, seed, device, outputs)
        with report.watch.stage("read"):
            scenes, labels = source.read()
            for scene in scenes:
                log_left_out(scene)
            test_labels = source.read_test_labels(scenes)
        with report.watch.stage("split"):
            report.holdout = Holdout.for_training(
                scenes, labels or [], split, test_labels, seed, buffer
            )
        del labels, test_labels  # the holdout has its own, and each is as large as the map
        with report.watch.stage("train"):
            report.model = estimator.fit(scenes, report.holdout.train)
        return _map_and_write(report, source, outputs, lambda place: scenes[place])


def cluster(
    source: Source,
    outputs: Outputs,
    n_clusters: int,
    model: "str | type | SceneEstimator" = DEFAULT_MODEL,
    *,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    device: str | None = None,
) -> Report:
    """Find clusters that all the source's scenes share. Its labels only score the result.

    Args:
        n_clusters: How many, from 2 to 1,000.
        source, outputs, model, settings, seed, device: As for :func:`classify`.

    Returns:
        The fitted ``model``, the clusters' ``areas`` and, with labels, the ``scores``.

    Example:
        >>> cluster(Source("indian_pines"), Outputs("two.tif"), 2, "kmeans").areas.classes.names
        ('Cluster 1', 'Cluster 2')
    """
    choices = {"model": model, "set": settings, "n_clusters": n_clusters}
    report = _new_report(source, outputs, **choices, seed=seed, device=device)
    if "n_clusters" in (settings or {}):
        raise InputError("Give the number of clusters with -k alone, not as a setting.")
    if outputs.confusion or outputs.tsne:
        source.require_labels()
    with outputs.checked(source):
        with report.watch.stage("load"):
            settings = {**(settings or {}), "n_clusters": n_clusters}
            estimator = _build(Recipe.of(model, True), True, settings, seed, device, outputs)
        with report.watch.stage("read"):
            if hasattr(estimator, "check_memory"):  # needs only headers; reading needs the cubes
                estimator.check_memory([source.open(entry) for entry in source.entries])
            scenes, labels = source.read()
            for scene in scenes:
                log_left_out(scene)
        report.holdout = Holdout.for_scoring(scenes, labels)
        del labels
        with report.watch.stage("train"):
            report.model = estimator.fit(scenes)
        return _map_and_write(report, source, outputs, lambda place: scenes[place])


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

    Args:
        model_file: What ``Outputs(save=...)`` or ``model.save`` wrote.
        source: The scenes.
        outputs: The files to write, other than ``confusion`` and ``tsne``.
        network: The ``my_package:MyNetwork`` of a model that was trained with a user's own.
        device: Such as ``"cpu"``; by default CUDA when there is one.
        check_units: Refuse a scene whose values are far from the training scenes'.

    Returns:
        A report of the mapped ``scenes``, their ``areas`` and the ``failures``.

    Example:
        >>> _ = classify(Source("indian_pines"), Outputs(save="m"), "svm", split="random:2")
        >>> predict("m", Source("indian_pines"), Outputs("again.tif")).failures
        {}
    """
    choices = {"model_file": model_file, "network": network, "check_units": check_units}
    report = _new_report(source, outputs, **choices, device=device)
    refuse(outputs, "predict", "confusion", "tsne")
    with outputs.checked(source, model_file):
        with report.watch.stage("load"):
            own = {"network": import_class(network)} if network else {}
            report.model = load_model(model_file, device=device, **own)

        @lru_cache(1)  # the plot needs the scene again
        def open_scene(place: int) -> Scene:
            log_left_out(scene := source.open(source.entries[place]))
            return scene

        return _map_and_write(report, source, outputs, open_scene, check_units)


def _new_report(source: Source, outputs: Outputs, **choices: object) -> Report:
    if choices.get("seed", 0) not in range(2**32):
        raise InputError(f"The seed must be from 0 to {2**32 - 1}; got {choices['seed']}.")
    return Report(asdict(source) | choices | {"outputs": asdict(outputs)})


def _build(
    recipe: Recipe,
    clusters: bool,
    settings: Mapping[str, object] | None,
    seed: int,
    device: str | None,
    outputs: Outputs,
) -> "SceneEstimator":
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
    if outputs.save:
        check_storable(type(model))
    return model


def _map_and_write(
    report: Report,
    source: Source,
    outputs: Outputs,
    open_scene: Callable[[int], Scene],
    check_units: bool = True,
) -> Report:
    def map_scene(place: int) -> SceneMap:
        assert report.model
        return predict_scene(report.model, open_scene(place), check_units)

    if ranks()[0] != 0:  # only rank 0 writes
        outputs = Outputs()
    # No output appears before all are ready, but predict keeps each finished map of a folder.
    one_by_one = source.several and not report.holdout
    with nullcontext() if one_by_one else all_or_none():
        with report.watch.stage("predict"):
            maps = predict_scenes(map_scene, len(source.entries), may_fail=one_by_one)
            previews = write_maps(maps, report, source, outputs)
        with report.watch.stage("plot"):
            draw_scenes(report, source, outputs, open_scene, previews)
        write_results(report, outputs, source, open_scene, previews)
    return report
