"""How the training labels lie on the ground, which decides how they can validate a model."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from pyg_hsi.data.labels import Labels

_LANDMARKS = 512, 1536  # the fewest and the most
_LANDMARKS_PER_CLASS, _LABELS_PER_LANDMARK = 24, 12
_USUAL_BOUNDARY_SHARE, _ITS_PAIRS = 0.03, 20  # assumed where few labels touch
_MOST_HOLES = 0.125, 0.035  # per label; a random draw of 15% to 95% has more of one kind
_SCENE_GAP = 1e6  # scenes are laid in a row, this many pixels apart


class Layout(NamedTuple):
    """The training pixels, in an order whose every beginning is a sample of all the classes."""

    scenes: np.ndarray
    pixels: np.ndarray
    """Row and column."""
    targets: np.ndarray
    regions: np.ndarray
    scattered: bool
    """False for polygons, whose pixels say little more than one of them does."""
    landmarks: int
    """How many of the first pixels serve as the kernels' landmarks."""
    counts: np.ndarray
    """The labels of each class of the table, those past the layout's end included."""
    boundary_share: float
    """The share of pairs of adjacent labelled pixels whose classes differ."""

    @classmethod
    def of(cls, labels: list[Labels], rng: np.random.Generator) -> Layout:
        """The layout of each scene's ``labels``, thinned by ``rng`` if they are very many."""
        scenes = np.repeat(np.arange(len(labels)), [one.labelled.sum() for one in labels])
        pixels = np.concatenate([np.argwhere(one.labelled) for one in labels])
        targets = np.concatenate([one.index[one.labelled] for one in labels]).astype(int)
        regions = np.concatenate([one.regions() for one in labels]).astype(int)
        _, regions, sizes = np.unique(
            regions * len(labels) + scenes, return_inverse=True, return_counts=True
        )
        # A dense random draw forms large regions too, but full of holes.
        holes = np.sum([_holes(one) for one in labels], axis=0) / len(targets)
        scattered = bool(np.median(sizes[regions]) < 4 or (holes >= _MOST_HOLES).any())
        counts = np.bincount(targets)
        landmarks = int(np.clip(_LANDMARKS_PER_CLASS * np.count_nonzero(counts), *_LANDMARKS))
        if scattered:
            regions, landmarks = np.arange(len(targets)), _LANDMARKS[1]
        pairs, boundaries = np.sum([_adjacent_pairs(one) for one in labels], axis=0)
        share = (boundaries + _USUAL_BOUNDARY_SHARE * _ITS_PAIRS) / (pairs + _ITS_PAIRS)
        order = _stratified_order(targets, rng)[: _LABELS_PER_LANDMARK * landmarks]
        kept = scenes[order], pixels[order], targets[order], regions[order]
        return cls(*kept, scattered, landmarks, counts, float(share))

    def first(self, count: int) -> Layout:
        """The layout of the first ``count`` labels alone."""
        scenes, pixels, targets, regions = (values[:count] for values in self[:4])
        return self._replace(scenes=scenes, pixels=pixels, targets=targets, regions=regions)

    def thinned(self, share: float) -> Layout:
        """The layout with a ``share`` of the landmarks, and as many labels as those need."""
        landmarks = int(share * self.landmarks)
        return self.first(_LABELS_PER_LANDMARK * landmarks)._replace(landmarks=landmarks)

    def spacing(self) -> float:
        """The distance within which nearly every label has another."""
        distances = KDTree(self._places).query(self._places, k=2)[0][:, 1]
        distances = distances[distances < _SCENE_GAP / 2]
        return max(float(np.quantile(distances, 0.95)), 2.0) if len(distances) else 2.0

    def sides(self) -> np.ndarray:
        """``[2, labels]``: in which half of its class, 0 or 1, each label lies.

        Each class is cut in two along its length and then its breadth, between regions where it
        has several. A class that cannot be cut has -1.
        """
        places, targets, regions = self._places, self.targets, self.regions
        sides = np.full((2, len(targets)), -1)
        for target in np.flatnonzero(np.bincount(targets) > 1):
            members = np.flatnonzero(targets == target)
            centred = places[members] - places[members].mean(0)
            for side, axis in zip(sides, np.linalg.eigh(centred.T @ centred)[1].T):
                side[members] = _cut(centred @ axis, regions[members])
        return sides

    @property
    def _places(self) -> np.ndarray:
        return self.pixels + np.outer(self.scenes, [0, _SCENE_GAP])


def folds_of(sides: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each part of each row of ``sides``, the places outside and inside it. -1 is no part."""
    parts = [row == part for row in sides for part in np.setdiff1d(row, -1)]
    return [(np.flatnonzero(~inside), np.flatnonzero(inside)) for inside in parts]


def _cut(along: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """0 or 1 for the two halves of a class, or -1 if it has no extent along this axis."""
    _, regions, sizes = np.unique(regions, return_inverse=True, return_counts=True)
    if sizes.max() < 0.8 * len(regions):
        along = (np.bincount(regions, along) / sizes)[regions]
    cuts, before = np.unique(np.sort(along), return_index=True)
    if len(cuts) == 1:
        return np.full(len(along), -1)
    return along >= cuts[1 + np.abs(before[1:] - len(along) / 2).argmin()]


def _holes(labels: Labels) -> np.ndarray:
    """How many unlabelled pixels lie between two of one class along one axis, and along both."""
    axes = np.zeros(labels.shape, np.int8)
    for index, found in ((labels.index, axes), (labels.index.T, axes.T)):
        found[1:-1] += (index[:-2] == index[2:]) & (index[2:] >= 0)
    axes[labels.labelled] = 0
    return np.array([np.count_nonzero(axes), np.count_nonzero(axes == 2)])


def _adjacent_pairs(labels: Labels) -> np.ndarray:
    """How many pairs of labelled pixels are adjacent, and how many of them differ in class."""
    found = np.zeros(2, int)
    for index in (labels.index, labels.index.T):
        both = (index[1:] >= 0) & (index[:-1] >= 0)
        found += np.count_nonzero(both), np.count_nonzero(both & (index[1:] != index[:-1]))
    return found


def _stratified_order(targets: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random order that draws on each class by the square root of its size."""
    order = rng.permutation(len(targets))
    order = order[np.argsort(targets[order], kind="stable")]
    sizes, ordered = np.bincount(targets), targets[order]
    rank = np.arange(len(order)) - (sizes.cumsum() - sizes)[ordered]
    return order[np.argsort(rank / np.sqrt(sizes[ordered]), kind="stable")]
