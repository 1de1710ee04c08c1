"""The confusion matrix."""

import math
from typing import TYPE_CHECKING

import numpy as np

from pyg_hsi.plot.picture import Picture, shorten

if TYPE_CHECKING:
    from pyg_hsi.evaluation.scores import Scores

_MOST_NUMBERED = 33
_MOST_NAMED = 90


def plot_confusion(scores: "Scores", title: str = "") -> Picture:
    """Draw the percentage of each class that is mapped as each other.

    Args:
        scores: From :func:`~pyg_hsi.evaluation.evaluate`. Clusters are put in the order of the
            classes that they match.
        title: The picture's heading.

    Example:
        >>> from pyg_hsi import evaluate
        >>> picture = plot_confusion(evaluate([[1, 2, 2]], [[1, 1, 2]]))
    """
    matched = scores.matches[1]
    order = np.r_[matched, np.setdiff1d(np.arange(len(scores.columns)), matched)]
    shares = 100 * scores.confusion[:, order] / np.maximum(scores.confusion.sum(1), 1)[:, None]
    rows = [shorten(name) for name in scores.classes.names]
    columns = [shorten(scores.columns.names[place]) for place in order]
    most = max(shares.shape)
    side = np.clip(0.42 * most, 4, 14) + 0.1 * max(map(len, rows + columns)) + 1
    picture = Picture(side, side + 0.3)
    heading = shorten(title) or "Confusion matrix"
    caption = f"Percent of each class.  {'  '.join(scores.printed())}"
    picture.suptitle(f"{heading}\n{caption}", size=10, parse_math=False)
    axes = picture.add_subplot(xlabel="Mapped as", ylabel="Label")
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=100, interpolation="nearest")
    step = math.ceil(most / _MOST_NAMED)
    axes.set_yticks(range(0, len(rows), step), rows[::step], parse_math=False)
    axes.set_xticks(range(0, len(columns), step), columns[::step], parse_math=False, rotation=90)
    if most <= _MOST_NUMBERED:
        for row, column in np.argwhere(shares > 0).tolist():
            share = shares[row, column]
            text = "<1" if share < 1 else ">99" if 99 < share < 100 else f"{share:.0f}"
            colour = "white" if share > 55 else "black"
            axes.text(column, row, text, ha="center", va="center", fontsize=9, color=colour)
    return picture
