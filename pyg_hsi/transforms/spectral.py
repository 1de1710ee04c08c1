"""Fitted linear transforms of spectra: standardisation, principal components and MNF."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg

from pyg_hsi.data.scene import Scene, as_scene, as_scenes
from pyg_hsi.data.windows import Window

_SAMPLE_PIXELS = 30_000
_BLOCK_VALUES, _LEAST_BLOCK = 2**17, 512  # summed at a time, in the cache
_TAIL_SHARE = 0.02


@dataclass(frozen=True, eq=False)
class Projection:
    """The map ``(spectra - mean) @ matrix``; a one-dimensional ``matrix`` scales each band."""

    mean: np.ndarray
    matrix: np.ndarray

    def __call__(self, spectra: np.ndarray) -> np.ndarray:
        centred = spectra - self.mean
        if self.matrix.ndim == 1:
            return centred * self.matrix
        flat = centred.reshape(-1, len(self.mean)) @ self.matrix
        return flat.reshape(*spectra.shape[:-1], self.channels)

    @property
    def channels(self) -> int:
        return self.matrix.shape[-1]

    def read(self, scene: Any, window: Window | None = None) -> np.ndarray:
        """Project a window piece by piece, never holding all its bands. Invalid pixels are 0."""
        scene = as_scene(scene)
        window = window or Window.whole(scene.shape)
        out = np.zeros((*window.shape, self.channels), np.float32)
        for piece in scene.windows(window):
            if scene.valid[piece].any():
                out[piece.within(window)] = self(scene.read(piece))
        out[~scene.valid[window]] = 0
        return out


@dataclass(frozen=True, eq=False)
class SpectralStatistics:
    """The mean and covariance of spectra, and the covariance of their noise.

    Example:
        >>> cube = np.random.default_rng(0).normal(size=(20, 20, 6))
        >>> SpectralStatistics.of(cube).pca(2, whiten=True)(cube).shape
        (20, 20, 2)
    """

    mean: np.ndarray
    covariance: np.ndarray
    noise: np.ndarray
    """Half the covariance of the differences between neighbouring pixels."""

    @classmethod
    def of(cls, scenes: Any, seed: int | None = 0) -> "SpectralStatistics":
        """Estimate from a seeded sample of one or several scenes' pixels, less outliers."""
        return cls.from_pairs(*sample_neighbours(as_scenes(scenes), _SAMPLE_PIXELS, seed))

    @classmethod
    def from_pairs(cls, spectra: np.ndarray, neighbours: np.ndarray) -> "SpectralStatistics":
        """Estimate from spectra and those of a neighbour of each."""
        typical = _is_typical(spectra) & _is_typical(neighbours)
        if typical.any() and not typical.all():
            spectra, neighbours = spectra[typical], neighbours[typical]
        mean = spectra.mean(0, dtype=np.float64)
        scatter, noise = np.zeros((2, len(mean), len(mean)))
        pairs, size = 0, max(_LEAST_BLOCK, _BLOCK_VALUES // len(mean))
        for start in range(0, len(spectra), size):
            here, there = spectra[start : start + size], neighbours[start : start + size]
            centred, steps = here - mean, (here - there).astype(np.float64)
            scatter += centred.T @ centred
            noise += steps.T @ steps
            pairs += int((here != there).any(1).sum())
        return cls(mean, scatter / len(spectra), noise / (2 * max(pairs, 1)))

    def standardise(self) -> Projection:
        """Give every band mean 0 and variance 1."""
        return self._projection(1 / np.sqrt(self.covariance.diagonal() + self._floor))

    def pca(self, components: float, whiten: bool = False, standardise: bool = False) -> Projection:
        """The leading principal components: a count of them, or a share of the variance below 1."""
        gain = self.standardise().matrix.astype(float) if standardise else np.ones(len(self.mean))
        variances, axes = np.linalg.eigh(gain[:, None] * self.covariance * gain)
        variances = variances[::-1].clip(0) + self._floor * gain.min() ** 2
        axes = gain[:, None] * axes[:, ::-1]
        if components < 1:
            components = int(np.searchsorted(variances.cumsum(), components * variances.sum())) + 1
        axes = axes / np.sqrt(variances) if whiten else axes
        return self._projection(_orient(axes[:, : int(components)]))

    def mnf(self, components: int, whiten: bool = False) -> Projection:
        """Minimum noise fraction components, with noise of variance 1 or, whitened, the total."""
        ridge = 1e-6 * self.noise.diagonal() + 1e-9 * self.covariance.diagonal() + self._floor
        ratios, axes = scipy.linalg.eigh(self.covariance, self.noise + np.diag(ridge))
        ratios, axes = ratios[::-1], axes[:, ::-1]
        axes = axes / np.sqrt(ratios.clip(1e-2)) if whiten else axes
        return self._projection(_orient(axes[:, :components]))

    @property
    def _floor(self) -> float:
        """A variance at the level of float32's rounding, so that nothing is divided by zero."""
        return 1e-12 * float(np.mean(self.mean**2 + self.covariance.diagonal())) or 1.0

    def _projection(self, matrix: np.ndarray) -> Projection:
        return Projection(self.mean.astype(np.float32), np.ascontiguousarray(matrix, np.float32))


def sample_neighbours(
    scenes: Sequence[Scene], count: int, seed: int | None = 0
) -> tuple[np.ndarray, np.ndarray]:
    """About ``count`` valid spectra, and for each the one to its right or below, or else itself."""
    total = sum(int(scene.valid.sum()) for scene in scenes)
    pairs = []
    for scene in scenes:
        rows, columns = scene.random_pixels(-(-count * int(scene.valid.sum()) // total), seed)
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


def _is_typical(spectra: np.ndarray) -> np.ndarray:
    """False for spectra with a value far beyond what nearly all pixels have in that band."""
    some = spectra[:: len(spectra) // 1000 + 1]
    low, high = np.quantile(some, [_TAIL_SHARE, 1 - _TAIL_SHARE], axis=0, method="nearest")
    reach = 3 * np.maximum(high - low, np.median(high - low))
    return ((spectra >= low - reach) & (spectra <= high + reach)).all(1)


def _orient(axes: np.ndarray) -> np.ndarray:
    """Fix each eigenvector's arbitrary sign."""
    return axes * np.sign(axes[np.abs(axes).argmax(0), np.arange(axes.shape[1])])
