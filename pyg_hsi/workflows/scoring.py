"""Score maps that are already on disk, or compare models."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pyg_hsi import evaluation
from pyg_hsi.data.labels import share_classes
from pyg_hsi.datasets.labelling import as_sources, with_labels
from pyg_hsi.errors import InputError
from pyg_hsi.evaluation.areas import Areas
from pyg_hsi.evaluation.report import Report
from pyg_hsi.evaluation.scorer import Scorer
from pyg_hsi.evaluation.tally import are_clusters
from pyg_hsi.io.atomic import all_or_none
from pyg_hsi.io.maps.rasters import read_map
from pyg_hsi.io.scene_lists import SceneEntry, list_folder
from pyg_hsi.plot.preview import thin
from pyg_hsi.workflows.extras import PLOTTED_SCENES, write_results
from pyg_hsi.workflows.info import log_left_out
from pyg_hsi.workflows.outputs import Outputs, job, refuse
from pyg_hsi.workflows.source import Source

if TYPE_CHECKING:
    from pyg_hsi.evaluation.experiments.results import Results


class _Maps(Source):
    """A source whose folder stands for the maps in it, even if they lie among cubes or labels."""

    @cached_property
    def entries(self) -> list[SceneEntry]:
        if not (folder := Path(self.scene).expanduser()).is_dir():
            return super().entries
        maps = list_folder(folder, maps=True)
        return with_labels(maps, as_sources(self.labels)[0], self.field) if self.labels else maps


def score(source: Source, outputs: Outputs, *, clusters: bool = False) -> Report:
    """Score maps that are on disk, on all the labels given.

    Args:
        source: Its ``scene`` is a map, or a folder of maps.
        outputs: May have a ``report`` and a ``confusion``.
        clusters: Match the map's codes to the classes first. A map that a clusterer's class
            table was written with is always matched.

    Returns:
        A report of the ``scores`` and the maps' ``areas``.

    Example:
        >>> from pyg_hsi import write_map
        >>> write_map("guess.npy", [[1, 1, 2, 2]])
        >>> write_map("truth.npy", [[1, 1, 1, 2]])
        >>> score(Source("guess.npy", "truth.npy"), Outputs()).scores.oa
        0.75
    """
    settings = {"map": source.scene, "labels": source.labels, "field": source.field}
    if source.labels is None:
        raise InputError(f"Give the labels to score {source.scene} by.")
    source = _Maps(**asdict(source))
    source.require_labels()
    refuse(outputs, "score", "save", "plot", "tsne", "table", "history", "novelty")
    with job(source, outputs, settings | {"clusters": clusters}) as report, all_or_none():
        with report.watch.stage("read"):
            found, grids = zip(*(read_map(entry.scene) for entry in source.entries))
            labels = source.read_labels(grids)
        with report.watch.stage("score"):
            maps = share_classes(found)
            classes, labels = maps[0].classes, share_classes(labels)
            scorer = Scorer(labels, classes, clusters or are_clusters(classes))
            report.areas = Areas(classes)
            for place, (codes, grid) in enumerate(zip(map(np.asarray, maps), grids)):
                scorer.add(place, codes)
                report.areas.include(Areas.of(codes, classes, grid.georeference))
            scorer.finish(report)
        previews = {at: thin(np.asarray(one)) for at, one in enumerate(maps[:PLOTTED_SCENES])}
        write_results(report, outputs, source, None, previews)
    return report


def compare(
    source: Source,
    models: Sequence[object] | Mapping[str, object],
    folder: str | Path,
    **options: Any,
) -> "Results":
    """Run :func:`pyg_hsi.benchmark` on the scenes and labels of ``source``.

    Args:
        source: The scenes and their labels.
        models, folder, options: As for that function, whose result is returned.

    Example:
        >>> results = compare(Source("indian_pines"), ["svm"], "out", split="random:2", seeds=1)
        >>> results["svm"].mean("oa") > 0.2
        True
    """
    source.require_labels()
    scenes, labels = source.read()
    log_left_out(*scenes)
    test_labels = source.read_test_labels(scenes)
    return evaluation.benchmark(
        scenes,
        labels or [],
        models,
        folder=folder,
        test_labels=test_labels,
        inputs=source.files(),
        **options,
    )
