"""Labelled pixels as a model sees them, in two dimensions by t-SNE."""

from typing import NamedTuple

import numpy as np

from pyg_hsi.data.classes import ClassTable
from pyg_hsi.data.labels import LabelsLike
from pyg_hsi.data.scene import SceneLike, as_scene
from pyg_hsi.errors import InputError
from pyg_hsi.plot.checks import labels_on
from pyg_hsi.plot.picture import Picture, add_legend, colours, shorten

_POINTS = 1000


class Features(NamedTuple):
    """Pixels' ``[pixels, features]`` values, and each one's position in the class table."""

    values: np.ndarray
    classes: np.ndarray
    kind: str  # "features", or "spectra" if no model made them


def sample_features(model: object, scene: SceneLike, labels: LabelsLike) -> Features:
    """The features of up to 1,000 labelled pixels, shared evenly among classes.

    Args:
        model: A fitted model with ``embed``. Any other, or None, gives the pixels' spectra.
        scene: A ``Scene`` or a ``[height, width, bands]`` array.
        labels: ``Labels`` or ``[height, width]`` codes.

    Example:
        >>> cube = np.random.default_rng(0).random((2, 2, 50))
        >>> sample_features(None, cube, [[1, 1], [0, 2]]).values.shape
        (3, 50)
    """
    scene = as_scene(scene)
    labels = labels_on(scene, labels)
    rng = np.random.default_rng(0)
    chosen = []
    for place in range(len(labels.classes)):
        members = np.flatnonzero((labels.index == place) & scene.valid)
        count = min(len(members), _POINTS // len(labels.classes))
        chosen.append(rng.choice(members, count, replace=False))
    rows, columns = np.divmod(np.sort(np.concatenate(chosen)), scene.width)
    index = labels.index[rows, columns]
    if hasattr(model, "embed"):
        return Features(np.asarray(model.embed(scene, rows, columns)), index, "features")
    return Features(scene.spectra(rows, columns), index, "spectra")


def plot_tsne(features: Features, classes: ClassTable, title: str = "") -> Picture:
    """Draw the t-SNE of pixels' features, coloured by class.

    Args:
        features: From :func:`sample_features`.
        classes: The class table of the labels that were sampled.
        title: Added to the heading.

    Example:
        >>> features = sample_features(None, np.eye(4).reshape(2, 2, 4), [[1, 1], [2, 2]])
        >>> picture = plot_tsne(features, ClassTable.from_codes([1, 2]))
    """
    from sklearn.manifold import TSNE

    count, width = features.values.shape
    if count < 2:
        raise InputError(f"A t-SNE plot needs two labelled pixels or more; got {count}.")
    start = "pca" if width > 1 and np.ptp(features.values, axis=0).any() else "random"
    tsne = TSNE(perplexity=min(30, (count - 1) / 3), init=start, max_iter=500, random_state=0)
    x, y = tsne.fit_transform(features.values).T
    picture = Picture(5.8, 6)
    axes = picture.add_subplot(xticks=[], yticks=[])
    axes.scatter(x, y, s=20, c=colours(classes)[features.classes], ec="0.25", linewidths=0.3)
    heading = f"t-SNE of {features.kind}" + (f": {shorten(title)}" if title else "")
    axes.set_title(heading, size=11, parse_math=False)
    add_legend(picture, {"": classes})
    return picture
