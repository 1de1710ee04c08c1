"""Cluster a whole scene on features diffused as far as its own texture allows."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Literal

import numpy as np
from sklearn.mixture import GaussianMixture

from pyg_hsi.data.scene import Scene
from pyg_hsi.data.windows import Window
from pyg_hsi.errors import InputError
from pyg_hsi.estimators.base import Clusterer, Prediction
from pyg_hsi.estimators.diffusion.embedding import (
    CONTEXTS,
    Embedding,
    Features,
    choose_context,
    feature_names,
)
from pyg_hsi.estimators.diffusion.features import FeatureSpace, Tile, TileFeatures, tiles
from pyg_hsi.estimators.diffusion.gather import Request, draw, gather
from pyg_hsi.estimators.diffusion.materials import plain_materials
from pyg_hsi.estimators.diffusion.mixture import fit_mixture
from pyg_hsi.estimators.spectral.kmeans import check_varied
from pyg_hsi.estimators.training.device import resolve_device
from pyg_hsi.estimators.training.threads import half_the_cores, map_in_pairs
from pyg_hsi.io.model_file import State
from pyg_hsi.transforms.sampling import sample_neighbours

_CHUNK_PIXELS = 8192  # whose features stay in the cache
_SAMPLE_PIXELS = 10_000
_STORED = "weights_", "means_", "precisions_cholesky_", "covariance_type"


class DiffusionClusterer(Clusterer):
    """A Gaussian mixture on each pixel's spectrum and its diffused surroundings.

    Small objects on a plain background keep clusters of their own, even if the light is uneven.
    Probabilities are the mixture's: they rank pixels, but are not calibrated.

    Args:
        n_clusters: How many clusters to find.
        context: How much its surroundings count in a pixel's cluster: ``"fields"`` for whole
            regions between edges, ``"local"`` for a few pixels round it, or ``"none"``.
            ``"auto"`` chooses from the scene, and :meth:`describe` reports the choice.
        device: Where torch computes; by default CUDA when there is one.
        random_state: Seeds the samples of pixels.

    Example:
        >>> cube = np.random.default_rng(0).normal(3, 0.1, (20, 30, 5))
        >>> cube[5:8, 5:8, :2] += 1
        >>> sorted(np.bincount(DiffusionClusterer(2).fit_predict(cube).ravel())[1:].tolist())
        [9, 591]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        context: Literal["auto", "fields", "local", "none"] = "auto",
        device: str | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.context = context
        self.device = device
        self.random_state = random_state

    def describe(self) -> dict[str, str]:
        """The context that was used."""
        return {"context": self.context_}

    def _start_fit(self, scenes: list[Scene]) -> None:
        super()._start_fit(scenes)
        if self.context not in ("auto", *CONTEXTS):
            raise InputError(
                f"context must be one of auto, {', '.join(CONTEXTS)}; got {self.context!r}."
            )

    def _fit(self, scenes: list[Scene]) -> None:
        pairs = sample_neighbours(scenes, self.random_state)
        check_varied(pairs[0], self.n_clusters)
        self.space_ = FeatureSpace.fit(pairs)
        sample = self._sample(scenes)
        count = self.n_clusters
        materials = plain_materials(sample, count, self.random_state)
        self.context_: str = self.context
        if self.context == "auto" and materials.max() + 1 == count:
            self.context_ = "none"  # gaps already part all the clusters
        elif self.context == "auto":
            self.context_ = choose_context(self.space_, pairs, sample)
        self.embedding_ = Embedding.fit(sample, self.context_)
        self.mixture_ = fit_mixture(self.embedding_(sample), count, materials, self.random_state)

    def _sample(self, scenes: list[Scene]) -> Features:
        """The features of pixels drawn evenly from all tiles."""
        density = _SAMPLE_PIXELS / sum(int(scene.valid.sum()) for scene in scenes)
        requests = [
            Request(number, tile, draw(valid, math.ceil(density * valid.sum()), self.random_state))
            for number, scene in enumerate(scenes)
            for tile in tiles(scene)
            if (valid := scene.valid[tile]).any()
        ]
        names = sorted({*feature_names(self.context), *feature_names("local")})
        return gather(self.space_, scenes, requests, names, resolve_device(self.device))

    def _threads(self) -> AbstractContextManager[None]:
        return half_the_cores()

    def _map(
        self, work: Callable[[Window], Prediction], tiles: list[Window]
    ) -> Iterator[Prediction]:
        return map_in_pairs(work, tiles)

    def _tiles(self, scene: Scene) -> list[Window]:
        return tiles(scene)

    def _load_tile(self, scene: Scene, window: Window) -> Tile:
        return self.space_.read(scene, window, self.embedding_.scalers)

    def _predict_tile(self, tile: Tile, wanted: np.ndarray) -> np.ndarray:
        graph = TileFeatures(self.space_, tile, resolve_device(self.device))
        parts = []
        for nodes in graph.nodes(*wanted.nonzero()).split(_CHUNK_PIXELS):
            features = {k: graph.get(k, nodes).cpu().numpy() for k in self.embedding_.scalers}
            parts.append(self.mixture_.predict_proba(self.embedding_(features)))
        empty = self.n_clusters - parts[0].shape[1]
        return np.pad(np.concatenate(parts), [(0, 0), (0, empty)])

    def _state(self) -> State:
        return {
            "space": self.space_.state(),
            "context": self.context_,
            "embedding": self.embedding_.state(),
            "mixture": {name: getattr(self.mixture_, name) for name in _STORED},
        }

    def _restore(self, state: State) -> None:
        self.space_, self.context_ = FeatureSpace.from_state(state["space"]), state["context"]
        self.embedding_ = Embedding.from_state(state["embedding"])
        self.mixture_ = GaussianMixture(self.n_clusters)
        vars(self.mixture_).update({name: state["mixture"][name] for name in _STORED})
