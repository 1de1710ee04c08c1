"""Scenes, labels and maps side by side."""

import math
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from pyg_hsi.data.classes import ClassTable, merge_classes
from pyg_hsi.data.labels import Labels, LabelsLike, as_labels
from pyg_hsi.data.scene import SceneLike
from pyg_hsi.plot.paint import paint, paint_labels
from pyg_hsi.plot.picture import Picture, add_legend
from pyg_hsi.plot.preview import false_colour
from pyg_hsi.strings import one_line

_PANEL_AREA = 14.0
_LONGEST_SIDE = 9.0
_ROW_WIDTH = 16.0
_CHART_WIDTH, _CHART_HEIGHT = 7.0, 3.6
_LETTERS_PER_INCH = 11


class Panel(NamedTuple):
    """A titled RGB image."""

    title: str
    image: np.ndarray


def plot_maps(
    scene: SceneLike, maps: Mapping[str, LabelsLike], classes: ClassTable | None = None
) -> Picture:
    """Draw a scene in false colour beside labels and maps, with one legend.

    Args:
        scene: A ``Scene`` or a ``[height, width, bands]`` array.
        maps: By title, ``Labels`` or ``[height, width]`` codes.
        classes: Names and colours of the codes; by default those of the ``Labels`` among ``maps``.

    Example:
        >>> cube = np.random.default_rng(0).random((2, 2, 50))
        >>> picture = plot_maps(cube, {"Labels": [[1, 0], [0, 2]], "Map": [[1, 1], [2, 2]]})
    """
    if classes is None:
        labels_first = sorted(maps.values(), key=lambda one: not isinstance(one, Labels))
        # Tables that give one code two names are both shown, not refused.
        tables = [replace(as_labels(one).classes, numbered_here=True) for one in labels_first]
        classes = merge_classes(tables) if tables else ClassTable.from_codes([])
    panels = [Panel("False colour", false_colour(scene))]
    for title, one in maps.items():
        if isinstance(one, Labels):
            panels.append(Panel(title, paint_labels(one.with_classes(classes))))
        else:
            panels.append(Panel(title, paint(one, classes)))
    return plot_panels(panels, {"": classes})


def plot_panels(
    panels: Sequence[Panel],
    legends: Mapping[str, ClassTable],
    columns: int | None = None,
    chart: Callable[[Axes], None] | None = None,
) -> Picture:
    """Draw images in a grid of ``columns``, by default as many as fit, with titled legends.

    ``chart`` draws on axes below the images.
    """
    width, height = panel_size(panels[0].image.shape)
    if columns is None or columns * width > _ROW_WIDTH + _LONGEST_SIDE / 2:
        rows = math.ceil(len(panels) / max(1, int(_ROW_WIDTH / width)))
        columns = math.ceil(len(panels) / rows)
    rows = math.ceil(len(panels) / columns)
    heights = [height + 0.7] * rows + [_CHART_HEIGHT] * bool(chart)
    picture = Picture(max(columns * (width + 0.2), _CHART_WIDTH * bool(chart)), sum(heights))
    grid = picture.add_gridspec(len(heights), columns, height_ratios=heights)
    for place, panel in enumerate(panels):
        draw_panel(picture.add_subplot(grid[place]), panel)
    if chart:
        chart(picture.add_subplot(grid[-1, :]))
    add_legend(picture, legends)
    return picture


def panel_size(shape: tuple[int, ...]) -> tuple[float, float]:
    """Width and height in inches for an image."""
    scale = min(math.sqrt(_PANEL_AREA / (shape[0] * shape[1])), _LONGEST_SIDE / max(shape[:2]))
    return max(shape[1] * scale, 1.5), max(shape[0] * scale, 0.3)


def draw_panel(axes: Axes, panel: Panel) -> None:
    axes.imshow(panel.image, interpolation="nearest")
    axes.set_axis_off()
    letters = int(panel_size(panel.image.shape)[0] * _LETTERS_PER_INCH)
    lines = (textwrap.fill(one_line(line), letters) for line in panel.title.splitlines())
    axes.set_title("\n".join(lines), size=11, parse_math=False)
