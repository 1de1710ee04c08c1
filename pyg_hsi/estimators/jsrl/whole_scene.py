"""The base of the clusterers that hold whole scenes in memory."""

import hashlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from sklearn.metrics import pairwise_distances_argmin

from pyg_hsi.data.graph import image_pixels
from pyg_hsi.data.scene import Scene
from pyg_hsi.data.windows import Window
from pyg_hsi.errors import InputError
from pyg_hsi.estimators.base import Clusterer
from pyg_hsi.estimators.spectral.kmeans import soft_membership, varied_sample
from pyg_hsi.estimators.training.device import free_gpu_memory, resolve_device
from pyg_hsi.estimators.training.memory import free_memory
from pyg_hsi.io.model_file import State
from pyg_hsi.nn.pool import pool_pixels
from pyg_hsi.transforms.slic_graph import SLICGraph, unit_components
from pyg_hsi.transforms.spectral import Projection, SpectralStatistics

_COMPONENTS = 16
_TILE = 512
_SIDE = 6  # of the superpixels of a new scene, and of the blocks that they are compared with
_PROTOTYPES = 2048
_HARD_SHARE = 0.51  # over half, so that a pixel's own cluster is always its most probable
_STORED = ("labels", "digests", "cluster_centers", "spread", "prototypes", "prototype_clusters")


class _Tile(NamedTuple):
    image: np.ndarray
    valid: np.ndarray
    fitted: np.ndarray | None


class WholeSceneClusterer(Clusterer):
    """Keeps the maps of the scenes that it was fitted on, and knows those scenes by their values.

    Any other scene is cut into superpixels tile by tile, and each takes the cluster that holds
    the nearest spectrum. A probability is about half the hard label and half the pixel's own
    nearness to the clusters' mean spectra: it ranks, but is not calibrated.

    Attributes:
        labels_: For each fitted scene, its ``[height, width]`` map: 1 to K, and 0 for no data.
    """

    device: str | None
    random_state: int | None

    def _cluster(
        self, scenes: list[Scene], statistics: SpectralStatistics, device: torch.device, seed: int
    ) -> np.ndarray:
        """The cluster, from 0, of each valid pixel: scene by scene, and in row order."""
        raise NotImplementedError

    def _check_settings(self) -> None:
        raise NotImplementedError

    def _bytes_per_pixel(self, bands: int) -> int:
        raise NotImplementedError

    def check_memory(self, scenes: Sequence[Scene]) -> None:
        """Refuse scenes too large to fit. This goes by shapes and masks, and reads nothing."""
        needed = sum(
            (scene.height * scene.width if scene.mask is None else int(scene.mask.sum()))
            * self._bytes_per_pixel(scene.bands)
            for scene in scenes
        )
        free, device = free_memory(), resolve_device(self.device)
        if device.type == "cuda":
            free = min(free, free_gpu_memory(device))
        if needed > free:
            raise InputError(
                f"{type(self).__name__} holds every pixel at once, which would take about "
                f"{needed / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB are free. Use the diffusion "
                "model (--model diffusion, or DiffusionClusterer), which works tile by tile."
            )

    def _start_fit(self, scenes: list[Scene]) -> None:
        self._check_settings()
        self.check_memory(scenes)
        super()._start_fit(scenes)

    def _fit(self, scenes: list[Scene]) -> None:
        seed = self._seed()
        varied_sample(scenes, self.n_clusters, seed)
        statistics = SpectralStatistics.of(scenes, seed)
        labels = self._cluster(scenes, statistics, resolve_device(self.device), seed)
        self.labels_ = [codes.astype(self.class_table_.dtype) for codes in to_maps(scenes, labels)]
        self.digests_ = [_digest(scene) for scene in scenes]
        self.projection_ = unit_components(statistics, _COMPONENTS)
        self._summarise(scenes, labels, seed)

    def _summarise(self, scenes: list[Scene], labels: np.ndarray, seed: int) -> None:
        """Describe each cluster by its mean, and by the means of some of its small blocks."""
        x = torch.from_numpy(np.concatenate([self.projection_.read(s)[s.valid] for s in scenes]))
        self.cluster_centers_ = pool_pixels(x, torch.from_numpy(labels)).numpy()
        self.spread_ = float(np.square(x.numpy() - self.cluster_centers_[labels]).sum(1).mean())

        keys = _blocks(scenes) * self.n_clusters + labels
        pieces, piece, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        owners, rng = pieces % self.n_clusters, np.random.default_rng(seed)
        chosen: list[int] = []
        for cluster in range(self.n_clusters):
            own = np.flatnonzero(owners == cluster)
            large = own[2 * sizes[own] >= sizes[own].max()]  # slivers lie on borders, and are mixed
            chosen.extend(rng.permutation(large)[: -(-_PROTOTYPES // self.n_clusters)])
        self.prototypes_ = pool_pixels(x, torch.from_numpy(piece)).numpy()[chosen]
        self.prototype_clusters_ = owners[chosen]

    def _tiles(self, scene: Scene) -> list[Window]:
        return Window.whole(scene.shape).tiles(_TILE, _TILE)

    def _fitted_index(self, scene: Scene) -> int | None:
        """Which of the fitted scenes this is, if any."""
        alike = [i for i, codes in enumerate(self.labels_) if codes.shape == scene.shape[:2]]
        digest = _digest(scene) if alike else None
        return next((index for index in alike if self.digests_[index] == digest), None)

    def _loader(self, scene: Scene) -> Callable[[Window], _Tile]:
        index = self._fitted_index(scene)

        def load(window: Window) -> _Tile:
            fitted = None if index is None else self.labels_[index][window]
            return _Tile(self.projection_.read(scene, window), scene.valid[window], fitted)

        return load

    def _predict_tile(self, tile: _Tile, wanted: np.ndarray) -> np.ndarray:
        labels = self._by_spectra(tile)[wanted] if tile.fitted is None else tile.fitted[wanted] - 1
        out = soft_membership(tile.image[wanted], self.cluster_centers_, self.spread_)
        out *= 1 - _HARD_SHARE
        out[np.arange(len(out)), labels] += _HARD_SHARE
        return out

    def _by_spectra(self, tile: _Tile) -> np.ndarray:
        pixels = image_pixels(tile.image, tile.valid)
        regions = SLICGraph(-(-pixels.num_nodes // _SIDE**2)).group(pixels, tile.image[..., :3])
        nearest = pairwise_distances_argmin(regions.x[:, :-2].numpy(), self.prototypes_)
        return regions.to_image(torch.from_numpy(self.prototype_clusters_[nearest])).numpy()

    def _state(self) -> State:
        state = {name: getattr(self, f"{name}_") for name in _STORED}
        return state | {"projection": vars(self.projection_)}

    def _restore(self, state: State) -> None:
        for name in _STORED:
            setattr(self, f"{name}_", state[name])
        self.projection_ = Projection(**state["projection"])


def to_maps(scenes: Sequence[Scene], labels: np.ndarray) -> list[np.ndarray]:
    """Paint the valid pixels' labels, counted from 0, as one map per scene that counts from 1."""
    maps, start = [np.zeros(scene.shape[:2], np.int32) for scene in scenes], 0
    for scene, codes in zip(scenes, maps):
        codes[scene.valid] = labels[start : (start := start + scene.valid.sum())] + 1
    return maps


def share_superpixels(scenes: Sequence[Scene], count: int) -> list[int]:
    """Share ``count`` among the scenes by their valid pixels, with at least one each."""
    sizes = np.array([scene.valid.sum() for scene in scenes], np.int64)
    return np.ceil(count * sizes / sizes.sum()).astype(int).tolist()


def _blocks(scenes: list[Scene]) -> np.ndarray:
    """For each valid pixel, a number that its square block shares with no other."""
    numbers = []
    for index, scene in enumerate(scenes):
        rows, columns = scene.valid.nonzero()
        numbers.append((rows // _SIDE * scene.width + columns // _SIDE) * len(scenes) + index)
    return np.concatenate(numbers)


def _digest(scene: Scene) -> str:
    """A checksum of the valid pixels and their values, whatever the layout of the file."""
    digest = hashlib.sha256(scene.valid.tobytes())
    for strip in Window.whole(scene.shape).tiles(scene.windows()[0].shape[0], scene.width):
        digest.update(np.ascontiguousarray(scene.read(strip)).data)
    return digest.hexdigest()
