"""The outputs beside the maps: model file, pictures and report."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from pyg_hsi import plot
from pyg_hsi.data.scene import Scene
from pyg_hsi.evaluation.files import to_json
from pyg_hsi.evaluation.report import Report
from pyg_hsi.io.marks import Kind
from pyg_hsi.io.outputs import Output, open_output, remove_earlier
from pyg_hsi.workflows.outputs import Outputs
from pyg_hsi.workflows.source import Source

PLOTTED_SCENES = 6


def draw_scenes(
    report: Report,
    source: Source,
    outputs: Outputs,
    open_scene: Callable[[int], Scene],
    previews: dict[int, np.ndarray],
) -> None:
    """Draw the pictures that need the scenes. ``previews`` are thinned maps by position."""
    if outputs.plot and previews:
        from pyg_hsi.workflows.overview import Shown, plot_overview

        picture = plot_overview(report, Shown(_names(source), previews, open_scene))
        picture.save(outputs.plot, overwrite=outputs.overwrite)
    elif outputs.plot:  # every scene failed
        remove_earlier(Output(Path(outputs.plot), Kind.PICTURE))
    if outputs.tsne and (holdout := report.holdout):
        each = holdout.test or holdout.train
        at = max(range(len(each)), key=lambda place: np.count_nonzero(each[place].labelled))
        features = plot.sample_features(report.model, open_scene(at), each[at])
        plot.plot_tsne(features, each[at].classes).save(outputs.tsne, overwrite=outputs.overwrite)


def write_results(
    report: Report,
    outputs: Outputs,
    source: Source,
    open_scene: Callable[[int], Scene] | None,
    previews: dict[int, np.ndarray],
) -> None:
    """Write the model, its history, the confusion matrix and, last, the report."""
    if outputs.save and report.model:
        report.model.save(outputs.save, overwrite=outputs.overwrite)
    if outputs.history and (history := getattr(report.model, "history_", None)):
        picture = plot.plot_history(history, type(report.model).__name__)
        picture.save(outputs.history, overwrite=outputs.overwrite)
    if outputs.confusion and report.scores:
        plot.plot_confusion(report.scores).save(outputs.confusion, overwrite=outputs.overwrite)
    if outputs.report:
        if Path(outputs.report).suffix.lower() in (".html", ".htm"):
            from pyg_hsi.workflows.html_report import html_report
            from pyg_hsi.workflows.overview import Shown

            text = html_report(report, Shown(_names(source), previews, open_scene))
        else:
            text = to_json(report.to_dict())
        with open_output(outputs.report, Kind.REPORT, outputs.overwrite) as file:
            file.write_text(text, "utf-8", "replace")


def _names(source: Source) -> list[str]:
    return [entry.name for entry in source.entries] if source.several else []
