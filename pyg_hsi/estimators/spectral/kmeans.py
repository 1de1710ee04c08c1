"""K-means on single spectra, as a baseline."""

import numpy as np
from sklearn.cluster import KMeans

from pyg_hsi.data.scene import Scene, sample_spectra
from pyg_hsi.errors import InputError
from pyg_hsi.estimators.base import Clusterer
from pyg_hsi.io.model_file import State

_MIN_SAMPLE, _MAX_SAMPLE = 10_000, 50_000
_SAMPLE_PER_CLUSTER = 200


class KMeansClusterer(Clusterer):
    """Scikit-learn's k-means, fitted on a seeded sample of spectra and applied tile by tile.

    Its probabilities fall with the distance to each centre: they rank, but are not calibrated.

    Args:
        n_clusters: The number of clusters.
        random_state: Seeds the sample and the first centres.

    Example:
        >>> cube = np.repeat([[[1.0, 2.0], [8.0, 9.0]]], 3, axis=1)
        >>> np.bincount(KMeansClusterer(2).fit_predict(cube).ravel()).tolist()
        [0, 3, 3]
    """

    def __init__(self, n_clusters: int = 8, *, random_state: int | None = 0) -> None:
        self.n_clusters = n_clusters
        self.random_state = random_state

    def _fit(self, scenes: list[Scene]) -> None:
        sample = varied_sample(scenes, self.n_clusters, self.random_state)
        fitted = KMeans(self.n_clusters, random_state=self.random_state).fit(sample)
        self.cluster_centers_, self.spread_ = fitted.cluster_centers_, fitted.inertia_ / len(sample)

    def _state(self) -> State:
        return {"centers": self.cluster_centers_, "spread": self.spread_}

    def _restore(self, state: State) -> None:
        self.cluster_centers_, self.spread_ = state["centers"], state["spread"]

    def _predict_tile(self, tile: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        return soft_membership(tile[wanted], self.cluster_centers_, self.spread_)


def varied_sample(scenes: list[Scene], clusters: int, seed: int | None) -> np.ndarray:
    """A sample of spectra large enough for ``clusters``, which holds as many distinct ones."""
    count = min(max(_MIN_SAMPLE, _SAMPLE_PER_CLUSTER * clusters), _MAX_SAMPLE)
    sample = sample_spectra(scenes, count, seed)
    check_varied(sample, clusters)
    return sample


def check_varied(sample: np.ndarray, clusters: int) -> None:
    """Refuse a sample with fewer distinct spectra than ``clusters``."""
    distinct = count_distinct(sample)
    if distinct == 1:
        raise InputError(
            f"All {len(sample):,} pixels examined have the same spectrum, so there is nothing to "
            "cluster. Check that this is the right file and that it is not constant."
        )
    if distinct < clusters:
        raise InputError(
            f"Cannot make {clusters} clusters: the {len(sample):,} pixels examined hold only "
            f"{distinct} distinct spectra. Ask for fewer clusters."
        )


def count_distinct(spectra: np.ndarray) -> int:
    """How many different rows there are."""
    return len({spectrum.tobytes() for spectrum in spectra})


def soft_membership(x: np.ndarray, centers: np.ndarray, spread: float) -> np.ndarray:
    """The softmax over the centres of minus the squared distance, in units of ``2 * spread``."""
    origin = centers.mean(0)  # a common offset would cost the products their precision
    centers = centers - origin
    scores = centers @ (x - origin).T
    scores -= np.square(centers).sum(1, keepdims=True) / 2
    scores -= scores.max(0)
    scores /= max(spread, 1e-12 * np.square(centers).max()) or 1
    np.exp(np.maximum(scores, -60, out=scores), out=scores)  # subnormal numbers are slow
    return (scores / scores.sum(0)).T
