"""Cluster a whole scene on features diffused as far as its own texture allows."""

import math
import warnings
from typing import NamedTuple

import numpy as np
from sklearn.cluster import AgglomerativeClustering, KMeans

from pyg_hsi.data.scene import Scene
from pyg_hsi.data.windows import Window
from pyg_hsi.estimators.base import Clusterer
from pyg_hsi.estimators.diffusion.features import FeatureSpace, Tile, TileFeatures, tiles
from pyg_hsi.estimators.diffusion.gather import Request, draw, gather
from pyg_hsi.estimators.spectral.kmeans import check_varied, soft_membership
from pyg_hsi.estimators.training.device import resolve_device
from pyg_hsi.io.model_file import State
from pyg_hsi.transforms.sampling import sample_neighbours

_SAMPLE_PIXELS = 10_000
_WARD_PIXELS = 2000
_STARTS = 3

# Each feature's share of the distance among large fields, small objects and unrelated pixels.
_FIELDS = {"spectrum": 0.65, "shape": 0.4, "field_spectrum": 0.6, "field": 0.95}
_OBJECTS = {"spectrum": 0.4, "near": 1.0}
_PIXELS = {"spectrum": 1.0}
# Deep diffusion keeps a fifth or more of the variance among fields, and under a tenth otherwise.
_KEPT_BY_FIELDS = 0.1, 0.2
# Below these, neighbours are no more alike than chance makes them.
_COHERENCE = 1.2, 1.5
# A diffused feature is measured against its source, so it fades where diffusion wipes it out.
_SOURCES = {"field_spectrum": "spectrum", "field": "middle"}


class DiffusionClusterer(Clusterer):
    """K-means, started by Ward's rule, on each pixel's spectrum and its diffused surroundings.

    How much of the scene's variance survives deep diffusion sets how much context is used;
    :meth:`describe` reports it. Probabilities fall with the distance to each centre: they rank,
    but are not calibrated.

    Args:
        n_clusters: How many clusters to find.
        device: Where torch computes; by default CUDA when there is one.
        random_state: Seeds the samples of pixels.

    Example:
        >>> halves = np.repeat([[0] * 8 + [1] * 8], 8, axis=0)
        >>> cube = halves[..., None] + np.random.default_rng(0).normal(3, 0.1, (8, 16, 5))
        >>> np.bincount(DiffusionClusterer(2).fit_predict(cube).ravel()).tolist()
        [0, 64, 64]
    """

    def __init__(
        self, n_clusters: int = 8, *, device: str | None = None, random_state: int | None = 0
    ) -> None:
        self.n_clusters = n_clusters
        self.device = device
        self.random_state = random_state

    def describe(self) -> dict[str, dict[str, float]]:
        """How far the scene was treated as large fields, small objects or single pixels."""
        shares = {kind: round(share, 2) for kind, share in self.context_.items() if share}
        return {"context": shares}

    def _fit(self, scenes: list[Scene]) -> None:
        pairs = sample_neighbours(scenes, self.random_state)
        check_varied(pairs[0], self.n_clusters)
        self.space_ = FeatureSpace.fit(pairs)
        sample = self._sample(scenes)
        scalers = {name: _Scaler.fit(rows) for name, rows in sample.items()}
        spread = {n: math.sqrt(scalers[n](sample[n]).var(0).sum()) or 1 for n in sample}
        fields = np.interp((spread["field"] / spread["middle"]) ** 2, _KEPT_BY_FIELDS, [0, 1])
        spatial = np.interp(self.space_.coherence, _COHERENCE, [0, 1])
        shares = spatial * fields, spatial * (1 - fields), 1 - spatial
        self.context_ = dict(zip(("fields", "objects", "pixels"), map(float, shares)))
        self.mixture_ = {
            name: scalers[name]._replace(weight=share / spread[_SOURCES.get(name, name)])
            for name in _FIELDS | _OBJECTS
            if (share := self._share(name))
        }
        best = self._best_partition(self._embed(sample))
        self.cluster_centers_ = best.cluster_centers_
        self.spread_ = best.inertia_ / len(best.labels_)

    def _share(self, name: str) -> float:
        mixtures = zip(self.context_.values(), (_FIELDS, _OBJECTS, _PIXELS))
        return sum(share * mixture.get(name, 0) for share, mixture in mixtures)

    def _sample(self, scenes: list[Scene]) -> dict[str, np.ndarray]:
        """Every feature at pixels drawn evenly from all tiles."""
        density = _SAMPLE_PIXELS / sum(int(scene.valid.sum()) for scene in scenes)
        requests = [
            Request(number, tile, draw(valid, math.ceil(density * valid.sum()), self.random_state))
            for number, scene in enumerate(scenes)
            for tile in tiles(scene)
            if (valid := scene.valid[tile]).any()
        ]
        names = [*_FIELDS | _OBJECTS, "middle"]
        return gather(self.space_, scenes, requests, names, resolve_device(self.device))

    def _best_partition(self, x: np.ndarray) -> KMeans:
        rng, fits = np.random.default_rng(self.random_state), []
        for _ in range(_STARTS):
            some = rng.permutation(x)[:_WARD_PIXELS]
            groups = AgglomerativeClustering(self.n_clusters).fit_predict(some)
            start = np.stack([some[groups == group].mean(0) for group in range(self.n_clusters)])
            with warnings.catch_warnings(action="ignore"):
                fits.append(KMeans(self.n_clusters, init=start, random_state=0).fit(x))
        return min(fits, key=lambda fit: fit.inertia_)

    def _embed(self, features: dict[str, np.ndarray]) -> np.ndarray:
        return np.hstack([scaler(features[name]) for name, scaler in self.mixture_.items()])

    def _tiles(self, scene: Scene) -> list[Window]:
        return tiles(scene)

    def _load_tile(self, scene: Scene, window: Window) -> Tile:
        return self.space_.read(scene, window, self.mixture_)

    def _predict_tile(self, tile: Tile, wanted: np.ndarray) -> np.ndarray:
        graph = TileFeatures(self.space_, tile, resolve_device(self.device))
        nodes = graph.nodes(*wanted.nonzero())
        x = self._embed({name: graph.get(name, nodes).cpu().numpy() for name in self.mixture_})
        return soft_membership(x, self.cluster_centers_, self.spread_)

    def _state(self) -> State:
        return {
            "space": self.space_.state(),
            "context": self.context_,
            "mixture": {name: scaler._asdict() for name, scaler in self.mixture_.items()},
            "centers": self.cluster_centers_,
            "spread": self.spread_,
        }

    def _restore(self, state: State) -> None:
        self.space_ = FeatureSpace.from_state(state["space"])
        self.context_ = state["context"]
        self.mixture_ = {name: _Scaler(**fields) for name, fields in state["mixture"].items()}
        self.cluster_centers_, self.spread_ = state["centers"], state["spread"]


class _Scaler(NamedTuple):
    """Centres and weighs a feature, and shrinks outliers so that a few cannot claim a cluster."""

    centre: np.ndarray
    radius: float
    weight: float = 1.0

    @classmethod
    def fit(cls, x: np.ndarray) -> "_Scaler":
        centre = np.median(x, axis=0)
        distances = np.linalg.norm(x - centre, axis=1)
        return cls(centre, float(np.quantile(distances, 0.97) or distances.max() or 1))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        x = x - self.centre
        reach = np.maximum(np.linalg.norm(x, axis=1, keepdims=True) / self.radius, 1)
        return x * (self.weight * (1 + np.log(reach) / 2) / reach)
