"""A sample of labelled pixels as a model sees them."""

from typing import Any, NamedTuple

import numpy as np

from pyg_hsi.data.scene import as_scene
from pyg_hsi.plot.checks import labels_on

_POINTS = 1000


class Features(NamedTuple):
    """Pixels' features and classes. ``kind`` is "features", or "spectra" if no model made them."""

    values: np.ndarray
    """``[pixels, features]``."""
    classes: np.ndarray
    """Each pixel's position in the class table."""
    kind: str


def sample_features(model: Any, scene: Any, labels: Any) -> Features:
    """Up to 1,000 labelled pixels, shared evenly among classes, through ``model.embed``.

    A model without that method, or None, gives the pixels' spectra.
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
