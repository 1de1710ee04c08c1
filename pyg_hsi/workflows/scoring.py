"""Score maps that are already on disk, or compare models."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from pyg_hsi import evaluation
from pyg_hsi.data.labels import share_classes
from pyg_hsi.errors import InputError
from pyg_hsi.evaluation.areas import Areas
from pyg_hsi.evaluation.report import Report
from pyg_hsi.evaluation.tally import evaluate, map_windows
from pyg_hsi.io.maps.rasters import read_map
from pyg_hsi.workflows.extras import Extras
from pyg_hsi.workflows.info import note_losses
from pyg_hsi.workflows.outputs import Outputs, check_outputs
from pyg_hsi.workflows.source import Source

_BENCHMARK_FILES = "results.csv", "results.json", "maps.png", "sweep.png", "splits/*.npz"


def score(source: Source, outputs: Outputs, *, clusters: bool = False) -> Report:
    """Score a map, or a folder of maps, that stands as the source's scene, on all its labels."""
    settings = {"map": source.scene, "labels": source.labels, "field": source.field}
    report = Report(settings | {"clusters": clusters})
    if source.labels is None:
        raise InputError(f"Give the labels to score {source.scene} by.")
    source.require_labels()
    outputs.refuse("score", "save", "plot", "tsne")
    with outputs.checked(source), ExitStack() as stack:
        with report.watch.stage("read"):
            found, grids = zip(*(read_map(entry.scene) for entry in source.entries))
            labels = source.read_labels(grids)
        with report.watch.stage("score"):
            maps = share_classes(found)
            report.scores = evaluate(maps, labels, clusters=clusters)
            report.areas = Areas(maps[0].classes)
            for one, grid in zip(maps, grids):
                for window in map_windows(one.shape):
                    codes = one.classes.to_codes(one.index[window])
                    report.areas.add(window, codes, grid.georeference)
        extras = Extras(outputs, stack)
        extras.draw(report)
        extras.write_report(report)
    return report


def compare(source: Source, models: list[Any], folder: str | Path, **options: Any) -> Any:
    """Run :func:`pyg_hsi.benchmark`, with its ``options``, on the source's scenes and labels."""
    source.require_labels()
    earlier = [file for pattern in _BENCHMARK_FILES for file in Path(folder).glob(pattern)]
    check_outputs(earlier, source.files())
    scenes, labels = source.read()
    for scene in scenes:
        note_losses(scene)
    test_labels = source.read_test_labels(scenes)
    return evaluation.benchmark(
        scenes, labels, models, folder=folder, test_labels=test_labels, **options
    )
