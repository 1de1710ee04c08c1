"""Classify a whole scene from features diffused to the depths that its labels favour."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pyg_hsi.data.labels import Labels
from pyg_hsi.data.scene import Scene
from pyg_hsi.data.windows import Window
from pyg_hsi.estimators.base import Classifier
from pyg_hsi.estimators.diffusion.ensemble import Blend, Ensemble, candidates
from pyg_hsi.estimators.diffusion.features import (
    FeatureSpace,
    Tile,
    TileFeatures,
    tiles,
)
from pyg_hsi.estimators.diffusion.footprint import Footprints
from pyg_hsi.estimators.diffusion.gather import Request, draw, gather
from pyg_hsi.estimators.diffusion.layout import Layout
from pyg_hsi.estimators.training.device import resolve_device
from pyg_hsi.transforms.sampling import sample_neighbours

_CENSUS_PIXELS = 2000
_CENSUS_TRUST = 0.7
_CHUNK_PIXELS = {"cpu": 1024}  # the kernel's values stay in the cache


class DiffusionClassifier(Classifier):
    """Kernel ridge heads on spectra diffused over the pixel graph, weighted by validation.

    It has nothing to tune: held-out training labels choose how much spatial context to use, and
    :meth:`describe` reports the choice.

    Args:
        device: Where torch computes; by default CUDA when there is one.
        random_state: Seeds the samples of pixels.

    Example:
        >>> codes = np.repeat([[1] * 8 + [2] * 8], 8, axis=0)
        >>> cube = codes[..., None] + np.random.default_rng(0).normal(0, 0.3, (8, 16, 5))
        >>> train = np.where(np.arange(8)[:, None] % 4 == np.arange(16) % 4, codes, 0)
        >>> DiffusionClassifier().fit(cube, train).score(cube, codes)
        1.0
    """

    def __init__(self, device: str | None = None, random_state: int | None = 0) -> None:
        self.device = device
        self.random_state = random_state

    def describe(self) -> dict[str, Any]:
        """The weight of each depth of context, among scattered labels and away from them."""
        blends = {"context": self.ensemble_.anywhere}
        if self.ensemble_.among_labels:
            blends = {
                "context among the labels": self.ensemble_.among_labels,
                "context elsewhere": self.ensemble_.anywhere,
            }
        layout = "scattered pixels" if self.ensemble_.among_labels else "whole regions"
        return {"validated by": layout} | {
            where: {
                name: round(weight, 2)
                for name, weight in sorted(blend.weights.items(), key=lambda item: -item[1])
            }
            for where, blend in blends.items()
        }

    def _fit(self, scenes: list[Scene], labels: list[Labels]) -> None:
        device, rng = resolve_device(self.device), np.random.default_rng(self.random_state)
        layout = Layout.of(labels, rng)
        self.space_ = FeatureSpace.fit(sample_neighbours(scenes, self.random_state))
        self.present_, targets = np.unique(layout.targets, return_inverse=True)
        one_hot = torch.nn.functional.one_hot(torch.from_numpy(targets)).float().to(device)
        features = self._training_features(scenes, layout, device)
        self.ensemble_ = Ensemble.fit(lambda name: features[name][: len(targets)], layout, one_hot)
        self.footprints_ = Footprints.of(scenes, layout, self.space_)
        if blend := self.ensemble_.among_labels:
            census = {name: rows[len(targets) :] for name, rows in features.items()}
            self._follow_class_shares(blend, census, one_hot.mean(0))

    def _training_features(
        self, scenes: list[Scene], layout: Layout, device: torch.device
    ) -> dict[str, Tensor]:
        """Features of the labels in the layout's order; then, if scattered, of a census nearby."""
        names = sorted({name for one in candidates(layout).values() for name in one.mixture})
        jobs = [
            (number, _bounds(layout.pixels[inside]), inside)
            for number, scene in enumerate(scenes)
            for window in tiles(scene)
            if len(inside := np.flatnonzero(_within(layout, number, window)))
        ]
        area = sum(int(scenes[number].valid[window].sum()) for number, window, _ in jobs)
        requests, places = [], []
        for number, window, inside in jobs:
            valid = scenes[number].valid[window]
            count = 0 if layout.solid else math.ceil(_CENSUS_PIXELS * (valid.sum() / area))
            census = draw(valid, count, self.random_state)
            labelled = layout.pixels[inside] - [window.top, window.left]
            requests.append(Request(number, window, np.concatenate([labelled, census])))
            places += [inside, np.full(len(census), len(layout.pixels))]
        order = np.concatenate(places).argsort(kind="stable")
        found = gather(self.space_, scenes, requests, names, device)
        return {name: torch.from_numpy(found.pop(name)[order]).to(device) for name in names}

    def _follow_class_shares(self, blend: Blend, census: dict[str, Tensor], given: Tensor) -> None:
        """Lean from the classes' shares of the labels towards their shares of the ground."""
        scores = {name: self.ensemble_.heads[name](census.__getitem__) for name in blend.weights}
        found = blend.logits(scores).softmax(1).mean(0)
        blend.bias = (_CENSUS_TRUST * (found.clamp_min(1e-3) / given).log()).cpu().numpy()

    def _tiles(self, scene: Scene) -> list[Window]:
        return tiles(scene)

    def _loader(self, scene: Scene) -> Callable[[Window], tuple[Tile, int, np.ndarray]]:
        number = self.footprints_.recognise(scene, self.space_)

        def load(window: Window) -> tuple[Tile, int, np.ndarray]:
            nearness = self.footprints_.nearness(number, window)
            blends = self.ensemble_.blends(torch.from_numpy(nearness))
            heads = [self.ensemble_.heads[name] for blend, _ in blends for name in blend.weights]
            names = [name for head in heads for name in head.features]
            return self.space_.read(scene, window, names), number, nearness

        return load

    def _predict_tile(self, tile: tuple[Tile, int, np.ndarray], wanted: np.ndarray) -> np.ndarray:
        values, number, nearness = tile
        device = next(iter(self.ensemble_.heads.values())).mean.device
        graph = TileFeatures(self.space_, values, device, number)
        nodes, near = graph.nodes(*wanted.nonzero()), torch.from_numpy(nearness[wanted]).to(device)
        found = near.new_empty(len(nodes), len(self.present_))
        # Sorted, so that most chunks need the heads of one blend only.
        for chunk in near.argsort(stable=True).split(_CHUNK_PIXELS.get(device.type, 2**17)):
            features = cache(partial(graph.get, nodes=nodes[chunk]))
            found[chunk] = self.ensemble_.probabilities(features, near[chunk])
        out = np.zeros((len(nodes), len(self.class_table_)), np.float32)
        out[:, self.present_] = found.cpu().numpy()
        return out

    def _state(self) -> dict[str, Any]:
        return {
            "space": self.space_.state(),
            "ensemble": self.ensemble_.state(),
            "footprints": vars(self.footprints_),
            "present": self.present_,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self.space_ = FeatureSpace.from_state(state["space"])
        self.ensemble_ = Ensemble.from_state(state["ensemble"], resolve_device(self.device))
        self.footprints_ = Footprints(**state["footprints"])
        self.present_ = state["present"]


def _within(layout: Layout, scene: int, window: Window) -> np.ndarray:
    offsets = layout.pixels - [window.top, window.left]
    return (layout.scenes == scene) & ((offsets >= 0) & (offsets < window.shape)).all(1)


def _bounds(pixels: np.ndarray) -> Window:
    return Window(*(slice(int(axis.min()), int(axis.max()) + 1) for axis in pixels.T))
