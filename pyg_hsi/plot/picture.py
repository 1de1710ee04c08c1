"""The figure that every plot returns, laid out in inches so that it is drawn only once."""

import io
import itertools
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Rectangle

from pyg_hsi.data.classes import ClassTable
from pyg_hsi.io.atomic import replacing
from pyg_hsi.plot.checks import picture_format

MARGIN = 0.2
TITLE_ROOM = 0.45
_FONT_SIZE = 10
_DPI = 120
_LINE = 0.22
_SWATCH = 0.32
_LONGEST_NAME = 48
_LEGEND_ENTRIES = 120


class Picture(Figure):
    """A Matplotlib figure that needs no pyplot, shows in a notebook, and is saved whole."""

    def __init__(self, width: float, height: float) -> None:
        super().__init__((width, height), dpi=_DPI)
        self.set_layout_engine("none")

    def place(self, left: float, top: float, width: float, height: float) -> Axes:
        """Add axes, measured in inches from the top left corner."""
        full_width, full_height = self.get_size_inches()
        bottom = full_height - top - height
        return self.add_axes(
            (left / full_width, bottom / full_height, width / full_width, height / full_height)
        )

    def write(self, left: float, top: float, text: str, **style: Any) -> None:
        """Add text as typed, measured in inches from the top left corner."""
        y = self.get_figheight() - top
        style.update(fontsize=_FONT_SIZE, va="center")
        self.text(left, y, text, transform=self.dpi_scale_trans, parse_math=False, **style)

    def render(self, ending: str) -> bytes:
        """The bytes of a file with that ending, such as ``png``."""
        out = io.BytesIO()
        # This level takes half as long as Pillow's own, for a file up to a tenth larger.
        options: dict[str, Any] = {"pil_kwargs": {"compress_level": 3}} if ending == "png" else {}
        self.savefig(out, format=ending, **options)
        return out.getvalue()

    def save(self, path: str | Path) -> None:
        """Write a ``.png``, ``.jpg``, ``.pdf`` or ``.svg`` file."""
        content = self.render(picture_format(path))
        with replacing(path) as partial:
            partial.write_bytes(content)

    def _repr_png_(self) -> bytes:
        return self.render("png")


class Legend:
    """Swatches and names, in as many columns as it takes to fit about ``height`` inches."""

    def __init__(self, classes: ClassTable, height: float, title: str = "") -> None:
        self.title = title
        self.names = [shorten(name) for name in classes.names[:_LEGEND_ENTRIES]]
        self.colours = colours(classes)[: len(self.names)]
        if len(classes) > len(self.names):
            self.names.append(f"and {len(classes) - len(self.names)} more")
        columns = math.ceil(len(self.names) / max(int(height / _LINE), 20))
        self.rows = math.ceil(len(self.names) / columns) if columns else 1
        widths = [
            _SWATCH + text_width([title, *self.names[first : first + self.rows]]) + MARGIN
            for first in range(0, len(self.names), self.rows)
        ]
        *self.starts, self.width = itertools.accumulate(widths, initial=0.0)
        self.height = (self.rows + bool(title)) * _LINE

    def draw(self, picture: Picture, left: float, top: float) -> None:
        if self.title:
            picture.write(left, top + _LINE / 2, self.title, weight="bold")
            top += _LINE
        for place, name in enumerate(self.names):
            column, row = divmod(place, self.rows)
            x, y = left + self.starts[column], top + (row + 0.5) * _LINE
            picture.write(x + _SWATCH, y, name)
            if place < len(self.colours):
                corner = x, picture.get_figheight() - y - 0.08
                swatch = Rectangle(corner, 0.25, 0.16, fc=self.colours[place], ec="0.3", lw=0.4)
                swatch.set_transform(picture.dpi_scale_trans)
                picture.add_artist(swatch)


def set_title(axes: Axes, title: str) -> None:
    # A given y spares Matplotlib a search for a free place.
    axes.set_title(title, fontsize=11, y=1, parse_math=False)


def colours(classes: ClassTable) -> np.ndarray:
    """``[classes, 3]``, from 0 to 1."""
    return np.reshape(classes.colours, (-1, 3)) / 255


def shorten(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"


def text_width(texts: Iterable[str]) -> float:
    """The widest text's width in inches."""
    measure = RendererAgg(1, 1, _DPI).get_text_width_height_descent
    font = FontProperties(size=_FONT_SIZE)
    return max((measure(text, font, False)[0] for text in texts), default=0) / _DPI
