"""Classify, cluster or predict, from input files to output files.

Each job checks its outputs, gets a fitted model, and hands it to ``_map_and_write``.
"""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from pyg_hsi.api import load_model
from pyg_hsi.data.labels import Labels
from pyg_hsi.data.scene import Scene
from pyg_hsi.data.splits import SplitSpec
from pyg_hsi.errors import InputError
from pyg_hsi.estimators.registry import DEFAULT_MODEL, check_storable
from pyg_hsi.estimators.training.parallel import ranks
from pyg_hsi.evaluation.experiments.recipes import Recipe
from pyg_hsi.evaluation.experiments.settings import import_class
from pyg_hsi.evaluation.files import Json
from pyg_hsi.evaluation.folds import make_folds, score_folds
from pyg_hsi.evaluation.holdout import Holdout
from pyg_hsi.evaluation.report import Report
from pyg_hsi.io.atomic import all_or_none
from pyg_hsi.workflows.extras import draw_scenes, write_results
from pyg_hsi.workflows.info import SceneFacts, log_left_out
from pyg_hsi.workflows.mapper import Mapper
from pyg_hsi.workflows.outputs import Outputs, job, refuse
from pyg_hsi.workflows.source import Source
from pyg_hsi.workflows.writer import write_maps

if TYPE_CHECKING:
    from pyg_hsi.estimators.base import Classifier, SceneEstimator
    from pyg_hsi.transforms.shift import Adapt


def classify(
    source: Source,
    outputs: Outputs,
    model: "str | type | SceneEstimator" = DEFAULT_MODEL,
    *,
    settings: Mapping[str, object] | None = None,
    split: str | None = None,
    folds: int | None = None,
    fold_by: str | None = None,
    buffer: int = 3,
    seed: int = 0,
    device: str | None = None,
    objects: str | Path | None = None,
    object_field: str | None = None,
    min_area: int | str | None = None,
    check_units: bool = True,
    adapt: "Adapt" = "auto",
    unknown: float | None = None,
) -> Report:
    """Train on the source's labels, map its scenes, and score the held-out labels if any.

    Args:
        source: The scenes and their labels.
        outputs: The files to write.
        model: A name such as ``"svm"`` or ``"my_package:MyModel"``, an estimator or its class,
            or the class of a PyG network.
        settings: Arguments for the model.
        split: What trains, as for :func:`pyg_hsi.split`. Without it, every label does.
        folds: Cross-validate in this many folds, in place of a split. The map uses every label.
        fold_by: What a fold keeps whole: ``"scenes"``, ``"objects"`` or ``"regions"``. By default
            the largest that the labels allow.
        buffer: In a ``blocks`` split, pixels this near a training pixel are not tested.
        seed: For the split and the model.
        device: Such as ``"cpu"``; by default CUDA when there is one.
        objects: Give one class to each object of a raster of ids, a vector file or a folder of
            them; to each of the ``"regions"`` of valid pixels; or to each of the ``"scenes"``.
        object_field: The attribute that names the objects of a vector file.
        min_area: Merge smaller regions into their neighbours: pixels, or as in ``"0.5ha"``.
        check_units, adapt, unknown: As for :meth:`pyg_hsi.estimators.Classifier.predict`.

    Returns:
        The fitted ``model``, its ``scores`` and the map's ``areas``, which print as a table.

    Example:
        >>> report = classify(Source("indian_pines"), Outputs("map.tif"), "svm", split="random:2")
        >>> report.scores.oa > 0.2, int(report.areas.pixels.sum())
        (True, 21025)
    """
    mapper = Mapper(source, outputs, objects, object_field, min_area, check_units, adapt, unknown)
    choices = {"model": model, "set": settings, "seed": seed, "device": device}
    testing = {"split": split, "folds": folds, "fold_by": fold_by, "buffer": buffer}
    source.require_labels()
    _check_testing(source, outputs, split, folds, fold_by)
    with _job(mapper, choices | testing) as report:
        with report.watch.stage("load"):
            estimator = _build(Recipe.of(model), False, settings, seed, device, outputs)
        with report.watch.stage("read"):
            scenes, labels, ids = _read(mapper)
            tests = source.read_test_labels(scenes)
        with report.watch.stage("split"):
            if labels and ids and split:
                labels = list(map(_grouped_by, labels, ids))
            gap = 3 if folds else buffer
            report.holdout = Holdout.for_training(scenes, labels or [], split, tests, seed, gap)
        if folds is not None:
            with report.watch.stage("folds"):
                train = report.holdout.train
                dealt = make_folds(
                    scenes, train, folds, objects=ids, by=fold_by, buffer=buffer, seed=seed
                )
                score_folds(cast("Classifier", estimator), scenes, dealt, report)
        del labels, tests, ids  # each is as large as the map
        with report.watch.stage("train"):
            report.model = estimator.fit(scenes, report.holdout.train)
        if unknown:
            report.holdout = report.holdout.with_unknown(estimator.map_classes(unknown))
        return _map_and_write(mapper, lambda place: scenes[place], report)


def cluster(
    source: Source,
    outputs: Outputs,
    n_clusters: int,
    model: "str | type | SceneEstimator" = DEFAULT_MODEL,
    *,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    device: str | None = None,
    objects: str | Path | None = None,
    object_field: str | None = None,
    min_area: int | str | None = None,
) -> Report:
    """Find clusters that all the source's scenes share. Its labels only score the result.

    Args:
        n_clusters: How many, from 2 to 1,000.
        source, outputs, model, settings, seed, device: As for :func:`classify`.
        objects, object_field, min_area: Likewise.

    Returns:
        The fitted ``model``, the clusters' ``areas`` and, with labels, the ``scores``.

    Example:
        >>> cluster(Source("indian_pines"), Outputs("two.tif"), 2, "kmeans").areas.classes.names
        ('Cluster 1', 'Cluster 2')
    """
    mapper = Mapper(
        source, outputs, objects, object_field, min_area, check_units=False, adapt="off"
    )
    choices = {"model": model, "set": settings, "seed": seed, "device": device}
    refuse(outputs, "cluster", "novelty")
    if "n_clusters" in (settings or {}):
        raise InputError("Give the number of clusters with -k alone, not as a setting.")
    if outputs.confusion or outputs.tsne:
        source.require_labels()
    with _job(mapper, choices | {"n_clusters": n_clusters}) as report:
        with report.watch.stage("load"):
            settings = {**(settings or {}), "n_clusters": n_clusters}
            estimator = _build(Recipe.of(model, True), True, settings, seed, device, outputs)
        with report.watch.stage("read"):
            if hasattr(estimator, "check_memory"):  # needs only headers; reading needs the cubes
                estimator.check_memory([source.open(entry) for entry in source.entries])
            scenes, labels, _ = _read(mapper)
        report.holdout = Holdout.for_scoring(scenes, labels)
        del labels
        with report.watch.stage("train"):
            report.model = estimator.fit(scenes)
        estimator.class_table_ = source.legend.restyle(estimator.class_table_)
        return _map_and_write(mapper, lambda place: scenes[place], report)


def predict(
    model_file: str | Path,
    source: Source,
    outputs: Outputs,
    *,
    network: str | None = None,
    device: str | None = None,
    check_units: bool = True,
    objects: str | Path | None = None,
    object_field: str | None = None,
    min_area: int | str | None = None,
    adapt: "Adapt" = "auto",
    unknown: float | None = None,
) -> Report:
    """Map scenes with a saved model. Of several, one that fails is listed in ``failures``.

    Args:
        model_file: What ``Outputs(save=...)`` or ``model.save`` wrote.
        source: The scenes.
        outputs: The files to write, other than ``confusion``, ``tsne`` and ``history``.
        network: The ``my_package:MyNetwork`` of a model that was trained with a user's own.
        device: Such as ``"cpu"``; by default CUDA when there is one.
        check_units: Refuse a scene that is unlike the training scenes.
        objects, object_field, min_area, adapt, unknown: As for :func:`classify`.

    Returns:
        A report of the mapped ``scenes``, their ``areas`` and the ``failures``.

    Example:
        >>> _ = classify(Source("indian_pines"), Outputs(save="m"), "svm", split="random:2")
        >>> predict("m", Source("indian_pines"), Outputs("again.tif")).failures
        {}
    """
    mapper = Mapper(source, outputs, objects, object_field, min_area, check_units, adapt, unknown)
    choices = {"model_file": model_file, "network": network, "device": device}
    refuse(outputs, "predict", "confusion", "tsne", "history")
    with _job(mapper, choices, model_file) as report:
        with report.watch.stage("load"):
            own = {"network": import_class(network)} if network else {}
            report.model = model = load_model(model_file, device=device, **own)
            model.class_table_ = source.legend.restyle(model.class_table_)
        if (unknown or outputs.novelty) and model.known_ is None:
            raise InputError(
                f"{model_file} is a clusterer or from version 0.1.0, and has no labelled pixels "
                "to measure novelty from. Train a classifier, or leave out --novelty and --unknown."
            )

        @lru_cache(1)  # the plot needs the scene again
        def open_scene(place: int) -> Scene:
            bands = model.band_profile_.count
            return source.open(source.entries[place], model.drops_background_, bands)

        _map_and_write(mapper, open_scene, report)
        log_left_out(*cast("list[SceneFacts]", report.scenes))
        return report


def _job(mapper: Mapper, choices: Json, *inputs: str | Path) -> AbstractContextManager[Report]:
    if choices.get("seed", 0) not in range(2**32):
        raise InputError(f"The seed must be from 0 to {2**32 - 1}; got {choices['seed']}.")
    settings = asdict(mapper)
    settings = settings.pop("source") | choices | settings
    del settings["outputs"]["command_line"]  # the report has it under its own key
    return job(mapper.source, mapper.outputs, settings, *inputs, *mapper.files())


def _check_testing(
    source: Source, outputs: Outputs, split: str | None, folds: int | None, fold_by: str | None
) -> None:
    is_held_out = split is not None or source.test_labels is not None
    if split is not None:
        SplitSpec.parse(split)
    if folds is not None and is_held_out:
        raise InputError("--folds tests every label in turn. Leave out --split and --test-labels.")
    if fold_by and folds is None:
        raise InputError("--fold-by needs the number of --folds.")
    if outputs.confusion and not is_held_out and folds is None:
        raise InputError(
            "A confusion matrix needs test pixels. Give --split, --folds or --test-labels."
        )


def _read(mapper: Mapper) -> tuple[list[Scene], list[Labels] | None, list[np.ndarray] | None]:
    """The scenes, their labels and their objects."""
    scenes, labels = mapper.source.read()
    log_left_out(*scenes)
    return scenes, labels, mapper.prepare(scenes)


def _grouped_by(labels: Labels, objects: np.ndarray) -> Labels:
    """The labels with the objects as their regions, which a split keeps whole."""
    regions, outside = objects.copy(), labels.labelled & (objects == 0)
    if outside.any():
        regions[outside] = objects.max() + 1 + labels.where(outside).regions()
    return replace(labels, polygons=regions)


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
    if outputs.history and not recipe.has_history:
        raise InputError(f"{recipe.name} keeps no history of epochs. Leave out --history.")
    model = recipe.changed(settings or {}).build(seed, device)
    if not isinstance(model, SceneEstimator):
        raise InputError(
            f"{recipe.name} cannot map by window. Derive it from pyg_hsi.estimators.Classifier "
            "or Clusterer, or use it in benchmark."
        )
    if outputs.save:
        check_storable(type(model))
    return model


def _map_and_write(mapper: Mapper, open_scene: Callable[[int], Scene], report: Report) -> Report:
    source, model = mapper.source, report.model
    assert model
    outputs = mapper.outputs if ranks()[0] == 0 else Outputs()  # only rank 0 writes
    # No output appears before all are ready, but predict keeps each finished map of a folder.
    one_by_one = source.several and not report.holdout
    with nullcontext() if one_by_one else all_or_none():
        with report.watch.stage("predict"):
            maps = mapper.map_scenes(model, open_scene, may_fail=one_by_one)
            previews = write_maps(maps, model.map_classes(mapper.unknown), report, source, outputs)
        with report.watch.stage("plot"):
            draw_scenes(report, source, outputs, open_scene, previews)
        write_results(report, outputs, source, open_scene, previews)
    return report
