"""Fitted linear transforms of spectra: standardisation, principal components and MNF."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from pyg_hsi.data.scene import SceneLike, ScenesLike, as_scene, as_scenes
from pyg_hsi.data.windows import Window
from pyg_hsi.transforms.outliers import Fences, usual_range
from pyg_hsi.transforms.sampling import sample_neighbours

_BLOCK_VALUES, _LEAST_BLOCK = 2**17, 512  # summed at a time, in the cache


@dataclass(frozen=True, eq=False)
class Projection:
    """A fitted linear transform of spectra, ``(spectra - mean) @ matrix``.

    Args:
        mean: ``[bands]``.
        matrix: ``[bands, channels]``, or ``[bands]`` to scale each band by itself.

    Example:
        >>> Projection(np.ones(2), np.array([[1.0], [10.0]]))(np.array([2.0, 3.0]))
        array([21.])
    """

    mean: np.ndarray
    matrix: np.ndarray

    def __call__(self, spectra: np.ndarray) -> np.ndarray:
        """Transform ``[..., bands]`` into ``[..., channels]``."""
        centred = spectra - self.mean
        if self.matrix.ndim == 1:
            return centred * self.matrix
        flat = centred.reshape(-1, len(self.mean)) @ self.matrix
        return flat.reshape(*spectra.shape[:-1], self.channels)

    @property
    def channels(self) -> int:
        """How many values each spectrum becomes."""
        return self.matrix.shape[-1]

    def read(self, scene: SceneLike, window: Window | None = None) -> np.ndarray:
        """Transform a scene piece by piece, never holding all its bands.

        Args:
            scene: The scene or array to read.
            window: The part to read; by default all of it.

        Returns:
            Float32 ``[rows, columns, channels]``, 0 at invalid pixels.
        """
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
    """The statistics of spectra from which standardisation, PCA and MNF are made.

    Args:
        mean: ``[bands]``.
        covariance: ``[bands, bands]``.
        noise: Half the covariance of the differences between neighbouring pixels.

    Example:
        >>> cube = np.random.default_rng(0).normal(size=(20, 20, 6))
        >>> SpectralStatistics.of(cube).pca(2, whiten=True)(cube).shape
        (20, 20, 2)
    """

    mean: np.ndarray
    covariance: np.ndarray
    noise: np.ndarray

    @classmethod
    def of(cls, scenes: ScenesLike, seed: int | None = 0) -> SpectralStatistics:
        """Estimate from a sample, drawn by ``seed``, of the ``scenes``' pixels, less outliers."""
        return cls.from_pairs(*sample_neighbours(as_scenes(scenes), seed))

    @classmethod
    def from_pairs(cls, spectra: np.ndarray, neighbours: np.ndarray) -> SpectralStatistics:
        """Estimate from ``spectra`` and a neighbour's of each, both ``[pixels, bands]``."""
        (spans,) = np.diff(usual_range(spectra), axis=0)
        fences = Fences.around(spectra, 3 * np.maximum(spans, np.median(spans)))
        typical = ~(fences.outside(spectra) | fences.outside(neighbours)).any(1)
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
        """The projection that gives every band mean 0 and variance 1."""
        return self._projection(1 / np.sqrt(self.covariance.diagonal() + self._floor))

    def pca(self, components: float, whiten: bool = False, standardise: bool = False) -> Projection:
        """The projection on the leading principal components.

        Args:
            components: How many to keep or, below 1, the share of the variance to keep.
            whiten: Scale each component to variance 1.
            standardise: Scale each band to variance 1 first.
        """
        gain = self.standardise().matrix.astype(float) if standardise else np.ones(len(self.mean))
        variances, axes = np.linalg.eigh(gain[:, None] * self.covariance * gain)
        variances = variances[::-1].clip(0) + self._floor * gain.min() ** 2
        axes = gain[:, None] * axes[:, ::-1]
        if components < 1:
            components = int(np.searchsorted(variances.cumsum(), components * variances.sum())) + 1
        axes = axes / np.sqrt(variances) if whiten else axes
        return self._projection(_orient(axes[:, : int(components)]))

    def mnf(self, components: int, whiten: bool = False) -> Projection:
        """The projection on minimum noise fraction components, the smoothest first.

        Args:
            components: How many to keep.
            whiten: Scale each component's total variance to 1, instead of its noise's.
        """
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


def _orient(axes: np.ndarray) -> np.ndarray:
    """Fix each eigenvector's arbitrary sign."""
    return axes * np.sign(axes[np.abs(axes).argmax(0), np.arange(axes.shape[1])])
