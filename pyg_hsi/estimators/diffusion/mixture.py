"""Fit a Gaussian mixture from the best of several partitions by k-means."""

import warnings

import numpy as np
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from pyg_hsi.estimators.diffusion.materials import kept_apart

_WARD_ROWS = 2000
_STARTS = 3
_ITERATIONS = 25
_RIDGE = 0.4  # added to every covariance, as a share of the mean variance within a cluster


def fit_mixture(
    x: np.ndarray, count: int, materials: np.ndarray, seed: int | None
) -> GaussianMixture:
    """Fit ``count`` components to the rows, starting from clusters that mix no ``materials``."""
    x = x.astype(np.float64)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        labels = (
            materials if materials.max() + 1 == count else _partition(x, count, materials, seed)
        )
        parts = [x[labels == label] for label in np.unique(labels)]
        covariances = np.stack([np.atleast_2d(np.cov(part.T, bias=True)) for part in parts])
        weights = np.array([len(part) / len(x) for part in parts])
        ridge = max(_RIDGE * (weights @ covariances.diagonal(0, 1, 2)).mean(), 1e-8)
        return GaussianMixture(
            len(parts),
            reg_covar=ridge,
            max_iter=_ITERATIONS,
            weights_init=weights,
            means_init=np.stack([part.mean(0) for part in parts]),
            precisions_init=np.linalg.inv(covariances + ridge * np.eye(x.shape[1])),
        ).fit(x)


def _partition(x: np.ndarray, count: int, materials: np.ndarray, seed: int | None) -> np.ndarray:
    """The best of several runs of k-means, each started by Ward's rule on some of the rows."""
    x = kept_apart(x, materials)
    one_of_each = x[np.unique(materials, return_index=True)[1]]
    rng, fits = np.random.default_rng(seed), []
    for _ in range(_STARTS):
        some = np.vstack([one_of_each, rng.permutation(x)[:_WARD_ROWS]])
        groups = AgglomerativeClustering(count).fit_predict(some)
        start = np.stack([some[groups == group].mean(0) for group in range(count)])
        fits.append(KMeans(count, init=start, random_state=0).fit(x))
    return min(fits, key=lambda fit: fit.inertia_).labels_
