"""Group labelled pixels into the units that are held out, and resampled, whole.

Units are given as a number for each labelled pixel, in reading order and scene after scene.
"""

import logging
from collections.abc import Sequence
from hashlib import sha256

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import connected_components

from pyg_hsi.data.labels import Labels
from pyg_hsi.data.scene import Scene

logger = logging.getLogger(__name__)

_LARGEST_JOINED_SHARE = 0.8  # beyond it, too little of a class would train while it is tested


def numbered(keys: np.ndarray) -> np.ndarray:
    """Each key's rank among the distinct keys."""
    starts, lengths = _runs(keys)
    return np.unique(keys[starts], return_inverse=True)[1].astype(np.int32).repeat(lengths)


def scene_units(labels: Labels, objects: np.ndarray | None = None) -> np.ndarray:
    """One scene's objects, and outside them the labels' polygons or connected regions."""
    if objects is None:
        return numbered(labels.regions())
    ids = objects[labels.labelled].astype(np.int64)
    return numbered(ids if ids.all() else np.where(ids > 0, -ids, labels.regions()))


def across_scenes(each: Sequence[np.ndarray]) -> np.ndarray:
    """Several scenes' numbers as one array, in which no two scenes share a number."""
    starts = np.cumsum([0, *(one.max(initial=-1) + 1 for one in each)]).tolist()
    return np.concatenate([one + start for one, start in zip(each, starts)])


def grounds(scenes: list[Scene], labels: list[Labels]) -> list[str]:
    """For each scene a key, which the dates of one piece of ground share.

    Those have one grid or, with no georeference, the same labels. Labels of one class, as whole
    images have, say nothing of the place.
    """
    keys = []
    for place, (scene, one) in enumerate(zip(scenes, labels)):
        has_pattern = np.count_nonzero(one.counts()) > 1
        pattern = sha256(one.index.tobytes()).hexdigest() if has_pattern else place
        keys.append(f"{one.shape} {scene.georeference or pattern}")
    return keys


def join_same_ground(units: np.ndarray, scenes: list[Scene], labels: list[Labels]) -> np.ndarray:
    """Make one unit of a field that is labelled on several dates."""
    starts: dict[str, int] = {}
    places, end = [], 0
    for ground, one in zip(grounds(scenes, labels), labels):
        start = starts.setdefault(ground, end)
        end = max(end, start + one.index.size)
        places.append(start + np.flatnonzero(one.labelled))
    if len(starts) == len(scenes):
        return units
    return _join(units, numbered(np.concatenate(places)))


def join_neighbours(units: np.ndarray, labels: list[Labels], buffer: int) -> np.ndarray:
    """Make one unit of those of a class that lie within ``buffer`` rows and columns."""
    joined = _join(units, across_scenes([_neighbourhoods(one, buffer) for one in labels]))
    index = np.concatenate([one.index[one.labelled] for one in labels])
    classes = labels[0].classes
    before, after = (class_shares(one, index, len(classes)).max(0) for one in (units, joined))
    before, after = before.toarray().ravel(), after.toarray().ravel()
    crowded = (after > _LARGEST_JOINED_SHARE) & (after > before)
    if crowded.any():
        logger.warning(
            "The regions of class %s lie too close together for a buffer of %d. They are held "
            "out one by one, beside regions that train, which flatters the scores.",
            ", ".join(np.array(classes.names)[crowded]),
            buffer,
        )
    return numbered(np.where(crowded[index], -1 - units, joined))


def class_shares(units: np.ndarray, index: np.ndarray, classes: int) -> sparse.csr_array:
    """``[units, classes]``: the share of each class's pixels that lies in each unit."""
    counts = cross_counts(units, index, classes)
    return sparse.csr_array(counts / np.maximum(counts.sum(0), 1))


def cross_counts(rows: np.ndarray, columns: np.ndarray, width: int) -> sparse.csr_array:
    """How often each pair of a row and a column occurs."""
    starts, lengths = _runs(rows, columns)
    shape = rows.max(initial=-1) + 1, width
    return sparse.csr_array((lengths, (rows[starts], columns[starts])), shape)


def _runs(*arrays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The starts and lengths of the stretches over which no array changes.

    Neighbouring pixels are mostly alike, so there are far fewer of these to sort.
    """
    changes = np.any([one[1:] != one[:-1] for one in arrays], axis=0)
    starts = np.flatnonzero(np.r_[len(arrays[0]) > 0, changes])
    return starts, np.diff(starts, append=len(arrays[0]))


def _neighbourhoods(labels: Labels, buffer: int) -> np.ndarray:
    """A number that a class's pixels share if steps of up to ``buffer`` lead between them."""
    numbers, taken = np.zeros(labels.shape, np.int32), 0
    for place, box in enumerate(ndimage.find_objects(labels.index + 1)):
        if box:
            members = labels.index[box] == place
            found, count = ndimage.label(ndimage.maximum_filter(members, buffer), np.ones((3, 3)))
            numbers[box][members] = found[members] + taken
            taken += count
    return numbers[labels.labelled]


def _join(units: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Make one unit of those whose pixels share a key."""
    links = cross_counts(units, keys, keys.max() + 1)
    graph = sparse.block_array([[None, links], [links.T, None]])
    return numbered(connected_components(graph)[1][: links.shape[0]])[units]
