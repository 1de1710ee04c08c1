"""Scenes, labels and maps side by side."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from pyg_hsi.data.classes import ClassTable, merge_classes
from pyg_hsi.data.labels import Labels, as_labels
from pyg_hsi.plot.paint import paint, paint_labels
from pyg_hsi.plot.picture import MARGIN, Legend, Picture, set_title
from pyg_hsi.plot.preview import false_colour

_PANEL_AREA = 14.0
_LONGEST_SIDE = 9.0
_ROW_WIDTH = 16.0
_TITLE_LINE = 0.2
_LETTERS_PER_INCH = 11


class Panel(NamedTuple):
    """A titled RGB image."""

    title: str
    image: np.ndarray


def plot_maps(scene: Any, maps: Mapping[str, Any], classes: ClassTable | None = None) -> Picture:
    """Draw a scene in false colour beside labels and maps, with one legend.

    Args:
        scene: A ``Scene`` or a ``[height, width, bands]`` array.
        maps: By title, ``Labels`` or ``[height, width]`` codes.
        classes: Names and colours of the codes; by default those of the ``Labels`` among ``maps``.
    """
    if classes is None:
        labels_first = sorted(maps.values(), key=lambda one: not isinstance(one, Labels))
        tables = [as_labels(one).classes for one in labels_first]
        classes = merge_classes(tables) if tables else ClassTable.from_codes([])
    panels = [Panel("False colour", false_colour(scene))]
    for title, one in maps.items():
        is_labels = isinstance(one, Labels)
        image = paint_labels(one.with_classes(classes)) if is_labels else paint(one, classes)
        panels.append(Panel(title, image))
    return plot_panels(panels, {"": classes})


def plot_panels(
    panels: Sequence[Panel], legends: Mapping[str, ClassTable], columns: int | None = None
) -> Picture:
    """Draw images in a grid of ``columns``, by default as many as fit, with titled legends."""
    width, height = panel_size(panels[0].image.shape)
    if columns is None or columns * width > _ROW_WIDTH + _LONGEST_SIDE / 2:
        rows = math.ceil(len(panels) / max(1, int(_ROW_WIDTH / width)))
        columns = math.ceil(len(panels) / rows)
    titles = [_wrap(panel.title, width) for panel in panels]
    title_height = _TITLE_LINE * (max(title.count("\n") for title in titles) + 1.5)
    cell_width, cell_height = width + MARGIN, title_height + height + MARGIN
    grid_height = math.ceil(len(panels) / columns) * cell_height - title_height - MARGIN
    keys = [Legend(classes, grid_height, title) for title, classes in legends.items()]
    left, top = MARGIN + columns * cell_width, MARGIN / 2 + title_height
    picture = Picture(
        left + sum(key.width for key in keys),
        top + max([grid_height, *(key.height for key in keys)]) + MARGIN,
    )
    for place, (panel, title) in enumerate(zip(panels, titles)):
        row, column = divmod(place, columns)
        axes = picture.place(MARGIN + column * cell_width, top + row * cell_height, width, height)
        draw_panel(axes, Panel(title, panel.image))
    for key in keys:
        key.draw(picture, left, top)
        left += key.width
    return picture


def panel_size(shape: tuple[int, ...]) -> tuple[float, float]:
    """Width and height in inches for an image."""
    scale = min(math.sqrt(_PANEL_AREA / (shape[0] * shape[1])), _LONGEST_SIDE / max(shape[:2]))
    return max(shape[1] * scale, 1.5), max(shape[0] * scale, 0.3)


def draw_panel(axes: Axes, panel: Panel) -> None:
    axes.imshow(panel.image, interpolation="nearest")
    axes.set_anchor("N")
    axes.set_axis_off()
    set_title(axes, panel.title)


def _wrap(title: str, width: float) -> str:
    return "\n".join(
        textwrap.fill(line, int(width * _LETTERS_PER_INCH)) for line in title.splitlines()
    )
