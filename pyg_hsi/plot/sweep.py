"""A score against the values of swept settings."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pyg_hsi.data.classes import ClassTable
from pyg_hsi.plot.picture import MARGIN, Legend, Picture, colours, shorten, text_width

_WIDTH, _HEIGHT = 4.6, 3.4
_AXIS_ROOM = 0.8
_TOP = 0.5
_SLANTED: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}


class Curves(NamedTuple):
    """One setting's values, and the score's mean and spread as ``[models, values]``."""

    values: Sequence[str]
    mean: np.ndarray
    spread: np.ndarray


def plot_sweep(
    sweeps: Mapping[str, Curves], models: Sequence[str], score: str, title: str = ""
) -> Picture:
    """Draw one chart for each setting, with a line and error bars for each model."""
    key = ClassTable.from_codes(range(len(models)), dict(enumerate(models)))
    legend = Legend(key, _HEIGHT)
    left = len(sweeps) * (_AXIS_ROOM + _WIDTH) + MARGIN
    below = 0.65 + 0.6 * text_width(shorten(v) for one in sweeps.values() for v in one.values)
    picture = Picture(left + legend.width, _TOP + max(_HEIGHT + below, legend.height))
    picture.write(_AXIS_ROOM, _TOP / 2, title)
    for place, (setting, curves) in enumerate(sweeps.items()):
        axes = picture.place(_AXIS_ROOM + place * (_AXIS_ROOM + _WIDTH), _TOP, _WIDTH, _HEIGHT)
        x = range(len(curves.values))
        for mean, spread, colour in zip(curves.mean, curves.spread, colours(key)):
            axes.errorbar(x, mean, spread, color=colour, marker="o", capsize=3)
        names = [shorten(value) for value in curves.values]
        crowded = text_width(names) * len(names) > 0.8 * _WIDTH
        axes.set_xticks(x, names, parse_math=False, **(_SLANTED if crowded else {}))
        axes.set(xlabel=setting, ylabel=score, xlim=(-0.4, len(names) - 0.6))
        axes.grid(axis="y", alpha=0.3)
    legend.draw(picture, left, _TOP)
    return picture
