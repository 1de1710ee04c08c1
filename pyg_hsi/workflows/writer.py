"""Write a job's finished maps and their table, and add their scores and areas to its report."""

import logging
from collections.abc import Iterator

import numpy as np

from pyg_hsi.data.classes import ClassTable
from pyg_hsi.evaluation.areas import Areas
from pyg_hsi.evaluation.report import Report
from pyg_hsi.evaluation.scorer import Scorer
from pyg_hsi.io.atomic import all_or_none
from pyg_hsi.io.maps.rasters import write_band
from pyg_hsi.io.marks import Kind
from pyg_hsi.io.outputs import Output, check_outputs, open_output, remove_earlier
from pyg_hsi.io.tables import csv_text
from pyg_hsi.plot.preview import thin
from pyg_hsi.workflows.extras import PLOTTED_SCENES
from pyg_hsi.workflows.mapper import SceneMap
from pyg_hsi.workflows.outputs import Outputs
from pyg_hsi.workflows.source import Source

logger = logging.getLogger(__name__)


def write_maps(
    maps: Iterator[SceneMap | Exception],
    classes: ClassTable,
    report: Report,
    source: Source,
    outputs: Outputs,
) -> dict[int, np.ndarray]:
    """Take each scene's map in turn. Returns thinned ones, by position, to plot."""
    scorer, holdout = None, report.holdout
    if holdout and holdout.test:
        clusters = hasattr(report.model, "n_clusters")
        scorer = Scorer(holdout.test, classes, clusters, train=holdout.train)
    report.areas = Areas(classes)
    previews: dict[int, np.ndarray] = {}
    shares = [f"share_{name}" for name in classes.names]
    table: list[list[object]] = [["scene", "object", "pixels", "class", "confidence", *shares]]
    for place, (entry, scene) in enumerate(zip(source.entries, maps, strict=True)):
        files = outputs.of_scene(source, entry.name)
        if isinstance(scene, Exception):
            report.failures[entry.name] = str(scene)
            logger.error("%s was not mapped: %s", entry.name, scene)
            for output in files.values():
                remove_earlier(output)
            continue
        _write_rasters(scene, classes, files, outputs.overwrite)
        if scorer:
            numbers = scene.objects.index + 1 if scene.objects else None
            scorer.add(place, scene.codes, scene.confidence, numbers)
        areas = Areas.of(scene.codes, classes, scene.georeference)
        if scene.objects and scene.summary:
            areas.objects += Areas.of(scene.summary.codes[None], classes, None).pixels
        report.areas.include(areas)
        facts = {key: value for key, value in scene.facts.items() if key != "classes"}
        path = files["map"].path if "map" in files else None
        report.scenes.append(facts | {"map": path, "areas": areas.per_class()})
        if outputs.table:
            table += _table_rows(entry.name, scene, classes)
        if len(previews) < PLOTTED_SCENES:
            previews[place] = thin(scene.codes)
    if scorer:
        scorer.finish(report)
    if outputs.table:
        with open_output(outputs.table, Kind.TABLE, outputs.overwrite) as file:
            file.write_text(csv_text(table), "utf-8", "replace")
    return previews


def _write_rasters(
    scene: SceneMap, classes: ClassTable, files: dict[str, Output], overwrite: bool
) -> None:
    check_outputs(files.values(), overwrite=overwrite)  # a file may have come during training
    with all_or_none():
        if "map" in files:
            write_band(files["map"], scene.codes, classes, scene.georeference, scene.objects)
        if "confidence" in files:
            write_band(files["confidence"], scene.confidence, None, scene.georeference)
        if scene.novelty is not None and "novelty" in files:
            write_band(files["novelty"], scene.novelty, None, scene.georeference)


def _table_rows(name: str, scene: SceneMap, classes: ClassTable) -> Iterator[list[object]]:
    assert scene.summary
    names = dict(zip(classes.codes, classes.names))
    figures = np.c_[scene.summary.confidence, scene.summary.shares].round(6)
    columns = scene.summary.ids, scene.summary.pixels, scene.summary.codes, figures
    for number, pixels, code, values in zip(*(one.tolist() for one in columns)):
        row = [name, scene.objects.ids[number - 1] if scene.objects else None, pixels]
        found = [names.get(code), *values]
        yield row + (found if pixels else [None] * len(found))
