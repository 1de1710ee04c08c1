"""Samples of scenes' spectra, from which transforms and models are fitted."""

from collections.abc import Sequence

import numpy as np

from pyg_hsi.data.labels import Labels
from pyg_hsi.data.scene import Scene

SAMPLE_PIXELS = 30_000


def sample_neighbours(scenes: Sequence[Scene], seed: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Spectra from all over the scenes, and for each the next to its right or below, or itself."""
    total = sum(int(scene.valid.sum()) for scene in scenes)
    pairs = []
    for scene in scenes:
        rows, columns = scene.random_pixels(
            -(-SAMPLE_PIXELS * int(scene.valid.sum()) // total), seed
        )
        down = (rows + columns) % 2
        next_rows = np.minimum(rows + down, scene.height - 1)
        next_columns = np.minimum(columns + 1 - down, scene.width - 1)
        valid = scene.valid[next_rows, next_columns]
        both = scene.spectra(
            np.concatenate([rows, np.where(valid, next_rows, rows)]),
            np.concatenate([columns, np.where(valid, next_columns, columns)]),
        )
        pairs.append(both.reshape(2, len(rows), both.shape[-1]))
    spectra, neighbours = pairs[0] if len(pairs) == 1 else np.concatenate(pairs, axis=1)
    return spectra, neighbours


def sample_classes(
    scenes: Sequence[Scene], labels: Sequence[Labels], count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Up to ``count`` spectra of each class, evenly spread, and their places in the class table."""
    targets = np.concatenate([one.index[one.labelled] for one in labels])
    chosen = np.zeros(len(targets), bool)
    for members in np.split(targets.argsort(kind="stable"), np.bincount(targets).cumsum()[:-1]):
        chosen[members[:: len(members) // count + 1]] = True
    by_scene = np.split(chosen, np.cumsum([one.labelled.sum() for one in labels])[:-1])
    spectra = [
        scene.spectra(*np.divmod(np.flatnonzero(one.labelled)[kept], scene.width))
        for scene, one, kept in zip(scenes, labels, by_scene)
    ]
    return np.concatenate(spectra), targets[chosen]
