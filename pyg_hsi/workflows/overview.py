"""The picture of a job: for each scene its false colour, its labels and its map."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from pyg_hsi.data.classes import ClassTable, merge_classes
from pyg_hsi.data.labels import Labels
from pyg_hsi.data.scene import Scene
from pyg_hsi.evaluation.holdout import Holdout
from pyg_hsi.evaluation.report import Report
from pyg_hsi.evaluation.scores import ClusterScores
from pyg_hsi.plot.maps import Panel, plot_panels
from pyg_hsi.plot.paint import matched_colours, paint, paint_labels
from pyg_hsi.plot.picture import Picture
from pyg_hsi.plot.preview import false_colour


def plot_overview(
    report: Report, classes: ClassTable, shown: Sequence[tuple[int, str, Scene, np.ndarray]]
) -> Picture:
    """Draw a row for each position, name, scene and thinned map in ``shown``, in ``classes``."""
    holdout, scores = report.holdout, report.scores
    sets = [each for each in (holdout.train, holdout.test) if each] if holdout else []
    if isinstance(scores, ClusterScores):
        mapped, labelled = matched_colours(scores, scores.classes), scores.classes
        legends = {"Labels": labelled, "Map": mapped}
    else:
        tables = [classes, *(each[0].classes for each in sets)]
        mapped = labelled = merge_classes(tables)
        legends = {"": mapped}
    title = "Map"
    if holdout and scores and len(report.scenes) == 1:
        split = f"{holdout.name} split: " if holdout.train else ""
        title += f" ({split}{scores.printed()[0]})"
    panels = []
    for place, name, scene, codes in shown:
        panels.append(Panel(name or "False colour", false_colour(scene)))
        if holdout and sets:
            index = reduce(np.maximum, (each[place].with_classes(labelled).index for each in sets))
            panels.append(Panel(_role(holdout, place), paint_labels(Labels(index, labelled))))
        panels.append(Panel(title, paint(codes, mapped)))
    return plot_panels(panels, legends, len(panels) // len(shown))


def _role(holdout: Holdout, place: int) -> str:
    """The title of a scene's labels, which says if they all trained or were all held out."""
    if not (holdout.train and holdout.train[place].labelled.any()):
        return "Test labels"
    return "Labels" if place in holdout.tested else "Training labels"
