"""The picture of a job: for each scene its false colour, its labels and its map."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import NamedTuple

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
from pyg_hsi.plot.preview import false_colour, preview_step
from pyg_hsi.plot.spectra import draw_mean_spectra


class Shown(NamedTuple):
    """What a job can show of its scenes."""

    names: Sequence[str]
    """Of every scene; empty if the job was given a single file."""
    previews: Mapping[int, np.ndarray]
    """Some of the maps, thinned, by their scene's position."""
    open_scene: Callable[[int], Scene] | None
    """Gives a scene by its position, if the job read cubes."""

    def mapped(self, classes: ClassTable) -> list[tuple[Scene, Labels]]:
        """Each shown scene, with its thinned map as labels."""
        assert self.open_scene
        pairs = []
        for place, codes in self.previews.items():
            scene = self.open_scene(place)
            index, step = np.full(scene.shape[:2], -1, np.int16), preview_step(scene.shape)
            index[::step, ::step] = np.where(
                codes == classes.nodata, -1, np.searchsorted(classes.codes, codes)
            )
            pairs.append((scene, Labels(index, classes)))
        return pairs


def plot_overview(report: Report, shown: Shown) -> Picture:
    rows, legends = overview_panels(report, shown)
    chart = None
    if hasattr(report.model, "n_clusters"):  # people name clusters by their spectra
        chart = partial(draw_mean_spectra, pairs=shown.mapped(next(reversed(legends.values()))))
    return plot_panels([panel for row in rows for panel in row], legends, len(rows[0]), chart)


def overview_panels(
    report: Report, shown: Shown
) -> tuple[list[list[Panel]], dict[str, ClassTable]]:
    """A row of images for each shown scene, and the legends of the labels and then the map."""
    assert report.areas
    holdout, scores = report.holdout, report.scores
    sets = [each for each in (holdout.train, holdout.test) if each] if holdout else []
    if isinstance(scores, ClusterScores):
        mapped, labelled = matched_colours(scores, scores.classes), scores.classes
        legends = {"Labels": labelled, "Map": mapped}
    else:
        tables = [report.areas.classes, *(each[0].classes for each in sets)]
        mapped = labelled = merge_classes(tables)
        legends = {"": mapped}
    title = "Map"
    if holdout and scores and len(report.scenes) == 1:
        split = f"{holdout.name} split: " if holdout.train else ""
        test = f"{report.folds.count} folds: " if report.folds else split
        title += f" ({test}{scores.printed()[0]})"
    rows = []
    for place, codes in shown.previews.items():
        name, panels = shown.names[place] if shown.names else "", []
        if shown.open_scene:
            panels.append(Panel(name or "False colour", false_colour(shown.open_scene(place))))
        if holdout and sets:
            index = reduce(np.maximum, (each[place].with_classes(labelled).index for each in sets))
            panels.append(Panel(_role(holdout, place), paint_labels(Labels(index, labelled))))
        rows.append([*panels, Panel(title if panels else name or title, paint(codes, mapped))])
    return rows, legends


def _role(holdout: Holdout, place: int) -> str:
    """The title of a scene's labels, which says if they all trained or were all held out."""
    if not (holdout.train and holdout.train[place].labelled.any()):
        return "Test labels"
    return "Labels" if place in holdout.tested else "Training labels"
