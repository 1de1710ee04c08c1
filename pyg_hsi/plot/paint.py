"""Maps and labels as RGB images of a picture's size."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from pyg_hsi.data.classes import ClassTable
from pyg_hsi.data.labels import Labels
from pyg_hsi.plot.preview import preview_step, thin

if TYPE_CHECKING:
    from pyg_hsi.evaluation.scores import Scores


def paint(codes: ArrayLike, classes: ClassTable) -> np.ndarray:
    """A map as an RGB image, black where it holds no class."""
    codes = thin(np.asarray(codes))
    index = np.where(np.isin(codes, classes.codes), np.searchsorted(classes.codes, codes), -1)
    return _coloured(index, classes)


def paint_labels(labels: Labels, under: np.ndarray | None = None) -> np.ndarray:
    """Labels as an RGB image, on black or on ``under``. Scattered points are drawn larger."""
    step = preview_step(labels.shape)
    index = thin(labels.index)
    if step > 1:  # thinning alone would lose most lone labels
        largest = labels.index
        for axis, size in enumerate(labels.shape):
            largest = np.maximum.reduceat(largest, range(0, size, step), axis)
        index = np.where(index >= 0, index, largest)
    labelled = index >= 0
    if (labelled[1:] & labelled[:-1]).sum() < labelled.sum() / 4 and labelled.mean() < 0.01:
        from scipy.ndimage import maximum_filter

        index = np.where(labelled, index, maximum_filter(index, 2 * (max(index.shape) // 150) + 1))
    image = _coloured(index, labels.classes)
    return image if under is None else np.where(index[..., None] >= 0, image, under)


def matched_colours(scores: "Scores", classes: ClassTable) -> ClassTable:
    """The clusters, each in the colour of the class that it matches, or else in a spare one."""
    colour = dict(zip(classes.codes, classes.colours))
    clusters = scores.columns
    spare = ClassTable.from_codes(range(max(len(classes), len(clusters)))).colours[len(classes) :]
    matched = {column: colour[scores.classes.codes[row]] for row, column in zip(*scores.matches)}
    unused = iter(spare)
    colours = tuple(matched.get(place) or next(unused) for place in range(len(clusters)))
    return ClassTable(clusters.codes, clusters.names, colours)


def _coloured(index: np.ndarray, classes: ClassTable) -> np.ndarray:
    return np.array([*classes.colours, (0, 0, 0)], np.uint8).take(index, axis=0)
