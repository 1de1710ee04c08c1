"""Labels over a scene, and each class's mean spectrum."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from pyg_hsi.data.classes import ClassTable
from pyg_hsi.data.labels import Labels
from pyg_hsi.data.scene import Scene, as_scene
from pyg_hsi.plot.checks import labels_on
from pyg_hsi.plot.maps import Panel, draw_panel, panel_size
from pyg_hsi.plot.paint import paint_labels
from pyg_hsi.plot.picture import MARGIN, TITLE_ROOM, Legend, Picture, colours, set_title
from pyg_hsi.plot.preview import false_colour

_CHART_WIDTH, _CHART_HEIGHT = 6.0, 3.8
_AXIS_ROOM = 0.9


def mean_spectra(scene: Scene, labels: Labels) -> np.ndarray:
    """``[classes, good bands]`` means over valid labelled pixels; NaN for a class with none."""
    sums = np.zeros((len(labels.classes), len(scene.good_bands)))
    counts = np.zeros((len(sums), 1))
    for window in scene.windows():
        index = np.where(scene.valid[window], labels.index[window], -1)
        present = np.unique(index[index >= 0])
        if len(present):
            values = scene.read(window)
            for place in present:
                members = values[index == place]
                sums[place] += members.sum(0, dtype=float)
                counts[place] += len(members)
    return sums / np.where(counts > 0, counts, np.nan)


def plot_scene(scene: Any, labels: Any = None) -> Picture:
    """Draw labels over the scene, and each class's mean spectrum or else the scene's."""
    scene = as_scene(scene)
    image = false_colour(scene)
    if labels is None:
        panel = Panel("False colour", image)
        everywhere = np.broadcast_to(np.int16(0), scene.shape[:2])
        labels = Labels(everywhere, ClassTable.from_codes([1], {1: "All valid pixels"}))
    else:
        labels = labels_on(scene, labels)
        grey = (0.7 * image.mean(-1, keepdims=True)).astype(np.uint8)  # red classes vanish on red
        panel = Panel("Labels over the scene", paint_labels(labels, grey))
    width, height = panel_size(image.shape)
    legend = Legend(labels.classes, max(height, _CHART_HEIGHT))
    chart_left = MARGIN + width + _AXIS_ROOM
    legend_left = chart_left + _CHART_WIDTH + MARGIN
    bottom = max(height, _CHART_HEIGHT + 0.4, legend.height)
    picture = Picture(legend_left + legend.width, TITLE_ROOM + bottom + MARGIN)
    draw_panel(picture.place(MARGIN, TITLE_ROOM, width, height), panel)
    axes = picture.place(chart_left, TITLE_ROOM, _CHART_WIDTH, _CHART_HEIGHT)
    _draw_spectra(axes, scene, labels)
    legend.draw(picture, legend_left, TITLE_ROOM)
    return picture


def _draw_spectra(axes: Axes, scene: Scene, labels: Labels) -> None:
    spectra = np.full((len(labels.classes), scene.bands), np.nan)  # dropped bands leave gaps
    spectra[:, scene.good_bands] = mean_spectra(scene, labels)
    x = np.arange(1, scene.bands + 1) if scene.wavelengths is None else scene.wavelengths
    order = np.argsort(x, kind="stable")
    x, spectra, marker = x[order].astype(float), spectra[:, order], "o"
    if scene.bands >= 16:
        gaps = np.flatnonzero(np.diff(x) > 8 * np.median(np.diff(x))) + 1
        x, spectra, marker = np.insert(x, gaps, np.nan), np.insert(spectra, gaps, np.nan, 1), ""
    outline = [withStroke(linewidth=2, foreground="0.45")]  # pale classes would vanish on white
    for spectrum, colour in zip(spectra, colours(labels.classes)):
        axes.plot(x, spectrum, color=colour, lw=1.4, marker=marker, path_effects=outline)
    axes.set_xlabel("Band" if scene.wavelengths is None else "Wavelength (nm)")
    set_title(axes, "Mean spectra")
