"""Collect the features of chosen pixels from the tiles of scenes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from pyg_hsi.data.scene import Scene
from pyg_hsi.data.windows import Window
from pyg_hsi.estimators.diffusion.features import FeatureSpace, TileFeatures
from pyg_hsi.estimators.training.parallel import shared_map
from pyg_hsi.progress import track


class Request(NamedTuple):
    """Valid pixels in one window of one scene."""

    scene: int
    window: Window
    pixels: np.ndarray
    """Row and column, from the window's corner."""


def draw(valid: np.ndarray, count: int, seed: int | None) -> np.ndarray:
    """The rows and columns of up to ``count`` different valid pixels."""
    pixels = np.argwhere(valid)
    return np.random.default_rng(seed).choice(pixels, min(count, len(pixels)), replace=False)


def gather(
    space: FeatureSpace,
    scenes: Sequence[Scene],
    requests: Sequence[Request],
    names: Sequence[str],
    device: torch.device,
) -> dict[str, np.ndarray]:
    """Each named feature, with one row for each pixel of each request in turn."""

    def work(request: Request) -> dict[str, np.ndarray]:
        tile = space.read(scenes[request.scene], request.window, names)
        graph = TileFeatures(space, tile, device, request.scene)
        nodes = graph.nodes(*request.pixels.T)
        return {name: graph.get(name, nodes).cpu().numpy() for name in names}

    # Copied into one block: small arrays kept from each tile would pin the tile's freed memory.
    ends = np.cumsum([len(request.pixels) for request in requests])
    out: dict[str, np.ndarray] = {}
    for part, end in zip(track(shared_map(work, requests), "Diffusing", len(ends)), ends):
        out = out or {name: np.empty((ends[-1], x.shape[1]), x.dtype) for name, x in part.items()}
        for name, rows in part.items():
            out[name][end - len(rows) : end] = rows
    return out
