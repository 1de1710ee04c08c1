"""A metric between spectra in which faint differences count, but noise does not swamp them."""

from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

_COMPONENTS = 16
_WEAKEST = 3e-3  # of the strongest component's standard deviation
_WILD = 1e4  # standard deviations; the squares of wilder values would overflow


class PartialWhitening(NamedTuple):
    """Standardises the bands, and shrinks the leading principal components towards the rest.

    No direction is dropped, so a spectrum that leaves the components' span stays far away.
    """

    mean: np.ndarray
    scale: np.ndarray
    axes: np.ndarray
    shrinkage: np.ndarray

    @classmethod
    def fit(
        cls, spectra: np.ndarray, mean: np.ndarray, spread: np.ndarray, power: float = 0.5
    ) -> PartialWhitening:
        """Fit to ``spectra``. A ``power`` of 1 gives the leading components equal variance."""
        scale = 1 / np.maximum(spread, 1e-3 * spread.mean() or 1).astype(np.float32)
        mean = mean.astype(np.float32)
        standard = ((spectra - mean) * scale).clip(-30, 30)
        _, sizes, axes = randomized_svd(standard, min(_COMPONENTS, *standard.shape), random_state=0)
        sizes = np.maximum(sizes, _WEAKEST * sizes[0] or 1)
        return cls(mean, scale, axes, 1 - (sizes[-1] / sizes) ** power)

    def __call__(self, spectra: np.ndarray) -> np.ndarray:
        """Transform ``[pixels, bands]`` into float32 of the same shape."""
        standard = ((spectra - self.mean) * self.scale).clip(-_WILD, _WILD).astype(np.float32)
        return standard - (standard @ self.axes.T * self.shrinkage) @ self.axes


def squared_distances(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """``[len(x), len(y)]``, in the precision of the arguments."""
    squares = x @ (-2 * y.T)
    squares += np.einsum("nb,nb->n", x, x)[:, None]
    squares += np.einsum("nb,nb->n", y, y)
    return squares.clip(0, out=squares)
