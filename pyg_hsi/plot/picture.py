"""The figure that every plot returns."""

import io
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from pyg_hsi.data.classes import ClassTable
from pyg_hsi.io.marks import Kind, mark
from pyg_hsi.io.outputs import open_output
from pyg_hsi.plot.checks import FORMATS, picture_format
from pyg_hsi.strings import one_line

_LONGEST_NAME = 48
_LEGEND_ENTRIES, _LEGEND_ROWS = 120, 24


class Picture(Figure):
    """A Matplotlib figure with constrained layout, which needs no pyplot and shows in a notebook.

    Args:
        width: In inches.
        height: In inches.

    Example:
        >>> Picture(4, 3).render("pdf")[:4]
        b'%PDF'
    """

    def __init__(self, width: float, height: float) -> None:
        super().__init__((width, height), dpi=120, layout="compressed")

    def place(self, left: float, top: float, width: float, height: float) -> Axes:
        """Add and return axes at a fixed place, in inches from the top left corner."""
        self.set_layout_engine("none")
        x, y = self.get_size_inches()
        return self.add_axes((left / x, 1 - (top + height) / y, width / x, height / y))

    def write(self, left: float, top: float, text: str, **style: Any) -> None:
        """Add ``text`` as typed, in inches from the top left corner, in a Matplotlib ``style``."""
        x, y = self.get_size_inches()
        text = "\n".join(map(one_line, text.splitlines()))
        style.update(fontsize=10, va="center", parse_math=False)
        self.text(left / x, 1 - top / y, text, **style)

    def render(self, ending: str) -> bytes:
        """The bytes of a file with that ``ending``, such as ``png``."""
        out, note = io.BytesIO(), mark(Kind.PICTURE)
        if ending in ("jpg", "jpeg"):
            self.savefig(out, format=ending, pil_kwargs={"comment": note.encode()})
        else:
            key = "Subject" if ending == "pdf" else "Description"
            self.savefig(out, format=ending, metadata={key: note} if ending in FORMATS else None)
        return out.getvalue()

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write a file.

        Args:
            path: Ends in ``.png``, ``.jpg``, ``.pdf`` or ``.svg``.
            overwrite: Replace a file even if it is not an earlier picture from this package.
        """
        ending = picture_format(path)
        with open_output(path, Kind.PICTURE, overwrite) as partial:
            partial.write_bytes(self.render(ending))

    def _repr_png_(self) -> bytes:
        return self.render("png")


def add_legend(picture: Picture, tables: Mapping[str, ClassTable]) -> None:
    """Widen a picture by a legend, in which each class table stands under its title, if any."""
    entries = []
    for title, classes in tables.items():
        if title:
            entries.append((Patch(visible=False), f"{title}:"))
        for colour, name in zip(colours(classes)[:_LEGEND_ENTRIES], classes.names):
            entries.append((Patch(fc=colour, ec="0.3", lw=0.4), shorten(name)))
        if len(classes) > _LEGEND_ENTRIES:
            entries.append((Patch(visible=False), f"and {len(classes) - _LEGEND_ENTRIES} more"))
    if not entries:
        return
    swatches, names = zip(*entries)
    columns = math.ceil(len(names) / _LEGEND_ROWS)
    blank = [""] * len(names)  # Matplotlib would drop a name that starts with an underscore
    legend = picture.legend(
        swatches, blank, loc="outside right upper", ncols=columns, frameon=False
    )
    for text, name in zip(legend.get_texts(), names):
        text.set(text=name, parse_math=False)
    width, height = np.divide(legend.get_window_extent().size, picture.dpi) + 0.2
    picture.set_size_inches(picture.get_figwidth() + width, max(picture.get_figheight(), height))


def colours(classes: ClassTable) -> np.ndarray:
    """``[classes, 3]``, from 0 to 1."""
    return np.reshape(classes.colours, (-1, 3)) / 255


def shorten(name: str) -> str:
    """A user's text on one line of limited length."""
    name = one_line(name).strip()
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"
