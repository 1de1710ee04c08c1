"""The confusion matrix."""

import math
from typing import Any

import numpy as np

from pyg_hsi.plot.picture import MARGIN, Picture, shorten, text_width

_CELL = 0.42
_LONGEST_SIDE = 14.0
_MOST_NUMBERED = 33
_MOST_NAMED = 90


def plot_confusion(scores: Any, title: str = "") -> Picture:
    """Draw what ``evaluate`` returned: the percentage of each class mapped as each other.

    Clusters are put in the order of the classes that they match.
    """
    matched = scores.matches[1]
    order = np.r_[matched, np.setdiff1d(np.arange(len(scores.columns)), matched)]
    shares = 100 * scores.confusion[:, order] / np.maximum(scores.confusion.sum(1), 1)[:, None]
    rows = [shorten(name) for name in scores.classes.names]
    columns = [shorten(scores.columns.names[place]) for place in order]
    most = max(shares.shape)
    cell = min(max(_CELL, 3 / most), _LONGEST_SIDE / most)
    left, top, below = text_width(rows) + 0.6, 0.7, text_width(columns) + 0.6
    width, height = cell * len(columns), cell * len(rows)
    picture = Picture(max(left + width + MARGIN, 5.5), top + height + below)
    picture.write(MARGIN, 0.22, shorten(title) or "Confusion matrix", weight="bold")
    picture.write(MARGIN, 0.45, f"Percent of each class.  {'  '.join(scores.printed())}")
    axes = picture.place(left, top, width, height)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=100, interpolation="nearest")
    step = math.ceil(most / _MOST_NAMED)
    axes.set_yticks(range(0, len(rows), step), rows[::step], parse_math=False)
    axes.set_xticks(range(0, len(columns), step), columns[::step], parse_math=False, rotation=90)
    axes.set(xlabel="Mapped as", ylabel="Label")
    if most <= _MOST_NUMBERED:
        for row, column in np.argwhere(shares > 0):
            share = shares[row, column]
            text = "<1" if share < 1 else ">99" if 99 < share < 100 else f"{share:.0f}"
            colour = "white" if share > 55 else "black"
            axes.text(column, row, text, ha="center", va="center", fontsize=9, color=colour)
    return picture
