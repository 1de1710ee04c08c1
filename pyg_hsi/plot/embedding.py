"""Features in two dimensions, by t-SNE."""

import numpy as np

from pyg_hsi.data.classes import ClassTable
from pyg_hsi.errors import InputError
from pyg_hsi.plot.features import Features
from pyg_hsi.plot.picture import MARGIN, TITLE_ROOM, Legend, Picture, colours, set_title, shorten

_SIDE = 5.5


def plot_tsne(features: Features, classes: ClassTable, title: str = "") -> Picture:
    """Draw the t-SNE of what :func:`sample_features` returned, coloured by class."""
    from sklearn.manifold import TSNE

    count, width = features.values.shape
    if count < 2:
        raise InputError(f"A t-SNE plot needs two labelled pixels or more; got {count}.")
    start = "pca" if width > 1 and np.ptp(features.values, axis=0).any() else "random"
    tsne = TSNE(perplexity=min(30, (count - 1) / 3), init=start, max_iter=500, random_state=0)
    x, y = tsne.fit_transform(features.values).T
    legend = Legend(classes, _SIDE)
    left = 2 * MARGIN + _SIDE
    picture = Picture(left + legend.width, TITLE_ROOM + max(_SIDE, legend.height) + MARGIN)
    axes = picture.place(MARGIN, TITLE_ROOM, _SIDE, _SIDE)
    axes.scatter(x, y, s=20, c=colours(classes)[features.classes], ec="0.25", linewidths=0.3)
    axes.set(xticks=[], yticks=[])
    set_title(axes, f"t-SNE of {features.kind}" + (f": {shorten(title)}" if title else ""))
    legend.draw(picture, left, TITLE_ROOM)
    return picture
