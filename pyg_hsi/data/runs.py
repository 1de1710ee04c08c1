"""Label images as runs of equal pixels, of which there are far fewer than pixels."""

import numpy as np


class Runs:
    """The stretches, in reading order, along which none of several images changes.

    Example:
        >>> runs = Runs(image := np.array([[7, 7, 7], [7, 2, 2]]))
        >>> runs.of(image).tolist(), runs.lengths.tolist(), runs.paint(np.array([0, 1])).tolist()
        ([7, 2], [4, 2], [[0, 0, 0], [0, 1, 1]])
    """

    def __init__(self, *images: np.ndarray) -> None:
        self.shape = images[0].shape
        is_edge = np.ones(images[0].size + 1, bool)
        is_edge[1:-1] = False
        for flat in map(np.ravel, images):
            is_edge[1:-1] |= flat[1:] != flat[:-1]
        self._edges = np.flatnonzero(is_edge)

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self._edges)

    def of(self, image: np.ndarray) -> np.ndarray:
        """An image's value at the start of each run."""
        return image.ravel()[self._edges[:-1]]

    def paint(self, values: np.ndarray) -> np.ndarray:
        """The image in which each run has its one of ``values``."""
        return values.repeat(self.lengths).reshape(self.shape)
