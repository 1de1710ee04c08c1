"""How unlike every labelled pixel a pixel is, and how unlike them a known pixel may be."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from sklearn.utils import gen_batches

from pyg_hsi.errors import InputError
from pyg_hsi.estimators.layout import Layout, folds_of
from pyg_hsi.transforms.whitening import squared_distances

KNOWN_PIXELS = 1024
_RIDGE = 0.1  # of the mean variance within classes
_RANDOM_FOLDS = 10
_CHUNK_PIXELS = 2048


class _Metric(NamedTuple):
    """Labelled points, in a space where the classes' pooled covariance is about the identity."""

    mean: np.ndarray
    matrix: np.ndarray
    points: np.ndarray

    @classmethod
    def fit(cls, x: np.ndarray, targets: np.ndarray) -> _Metric:
        mean = x.mean(0)
        residuals = (x := x - mean).astype(float)
        for target in np.unique(targets):
            residuals[targets == target] -= residuals[targets == target].mean(0)
        variances, axes = np.linalg.eigh(residuals.T @ residuals / len(x))
        ridge = _RIDGE * variances.mean() + 1e-6 * x.var(0).mean() or 1.0
        matrix = (axes / np.sqrt(variances + ridge)).astype(np.float32)
        return cls(mean, matrix, x @ matrix)

    def nearest(self, x: np.ndarray) -> np.ndarray:
        """The distance from each row of ``x`` to the nearest labelled point."""
        squares = [
            squared_distances((x[chunk] - self.mean) @ self.matrix, self.points).min(1)
            for chunk in gen_batches(len(x), _CHUNK_PIXELS)
        ]
        return np.sqrt(np.concatenate(squares))

    def usual(self) -> float:
        """The distance within which nine labelled points in ten have another."""
        squares = squared_distances(self.points, self.points)
        np.fill_diagonal(squares, np.inf)
        return max(float(np.quantile(squares.min(1), 0.9)) ** 0.5, 0.1)


@dataclass(frozen=True, eq=False)
class KnownPixels:
    """A sample of the labelled pixels, each described in several views, such as its spectrum.

    A pixel's novelty is the sum over the views of its distance to the nearest of them, in units
    of the usual distance between them.
    """

    views: Sequence[np.ndarray]
    targets: np.ndarray
    sides: np.ndarray
    """What ``Layout.sides`` gives."""
    scattered: bool
    extra: np.ndarray
    """``[2, pixels]``: what the model adds to each one's novelty when it is held out, first with
    its half of its class and then alone."""

    @classmethod
    def of(cls, views: Sequence[np.ndarray], layout: Layout, extra: np.ndarray) -> KnownPixels:
        """The labels of ``layout``, with a row for each in every view."""
        return cls(views, layout.targets, layout.sides(), layout.scattered, extra)

    def novelty(self, views: Sequence[np.ndarray]) -> np.ndarray:
        """The novelty of pixels, from their ``[pixels, channels]`` in each view."""
        parts = [metric.nearest(x) / unit for (metric, unit), x in zip(self._metrics, views)]
        return np.sum(parts, axis=0)

    def threshold(self, share: float, among_labels: bool) -> float:
        """The novelty that ``share`` of the known pixels pass, among the labels or elsewhere."""
        found = self._held_out[among_labels and self.scattered]
        if not len(found):
            raise InputError("Telling unknown pixels needs two labels or more of some class.")
        return float(np.quantile(found, 1 - share, method="weibull"))

    @cached_property
    def _metrics(self) -> list[tuple[_Metric, float]]:
        metrics = [_Metric.fit(x, self.targets) for x in self.views]
        return [(metric, metric.usual()) for metric in metrics]

    @cached_property
    def _held_out(self) -> list[np.ndarray]:
        """The novelty of known pixels when held out by halves of their classes, and at random."""
        turn = np.full(len(self.targets), -1)
        has_company = np.flatnonzero(np.bincount(self.targets)[self.targets] > 1)
        by_class = has_company[self.targets[has_company].argsort(kind="stable")]
        turn[by_class] = np.arange(len(by_class)) % _RANDOM_FOLDS
        found = []
        for sides, extra in zip((self.sides, turn[None]), self.extra):
            parts = [extra[test] + self._apart(train, test) for train, test in folds_of(sides)]
            found.append(np.concatenate([[], *parts]))
        return found

    def _apart(self, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        parts = [
            _Metric.fit(x[train], self.targets[train]).nearest(x[test]) / unit
            for x, (_, unit) in zip(self.views, self._metrics)
        ]
        return np.sum(parts, axis=0)


def spectral_views(spectra: np.ndarray) -> list[np.ndarray]:
    """Spectra as they are, and scaled to unit length, which takes out shading."""
    return [spectra, spectra / np.linalg.norm(spectra, axis=1, keepdims=True).clip(1e-30)]
