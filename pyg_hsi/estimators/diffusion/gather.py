"""Collect the features of chosen pixels from the tiles of scenes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from pyg_hsi.data.scene import Scene
from pyg_hsi.data.windows import Window
from pyg_hsi.estimators.diffusion.features import FeatureSpace, TileFeatures, tiles
from pyg_hsi.estimators.training.threads import map_in_pairs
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
    for part, end in zip(track(map_in_pairs(work, requests), "Diffusing", len(ends)), ends):
        out = out or {name: np.empty((ends[-1], x.shape[1]), x.dtype) for name, x in part.items()}
        for name, rows in part.items():
            out[name][end - len(rows) : end] = rows
    return out


def gather_labelled(
    space: FeatureSpace,
    scenes: Sequence[Scene],
    places: np.ndarray,
    ground: int,
    names: Sequence[str],
    device: torch.device,
    seed: int | None,
) -> tuple[dict[str, np.ndarray], float]:
    """Features of labelled pixels, and after them of about ``ground`` pixels drawn among them.

    ``places`` holds the scene, row and column of each labelled pixel. In each tile only the
    rectangle round its labels is read.

    Returns:
        The features, and the share of the scenes' valid pixels that lie in those rectangles.
    """
    jobs = []
    by_scene = places[:, 0].argsort(kind="stable")
    numbers, starts = np.unique(places[by_scene, 0], return_index=True)
    for number, members in zip(numbers, np.split(by_scene, starts[1:])):
        for tile in tiles(scenes[number]):
            offsets = places[members, 1:] - [tile.top, tile.left]
            if len(inside := members[((offsets >= 0) & (offsets < tile.shape)).all(1)]):
                sides = (slice(int(x.min()), int(x.max()) + 1) for x in places[inside, 1:].T)
                jobs.append((int(number), Window(*sides), inside))
    area = sum(int(scenes[number].valid[window].sum()) for number, window, _ in jobs)
    requests, rows = [], []
    for number, window, inside in jobs:
        valid = scenes[number].valid[window]
        drawn = draw(valid, math.ceil(ground * (valid.sum() / area)), seed)
        labelled = places[inside, 1:] - [window.top, window.left]
        requests.append(Request(number, window, np.concatenate([labelled, drawn])))
        rows += [inside, np.full(len(drawn), len(places))]
    order = np.concatenate(rows).argsort(kind="stable")
    found = gather(space, scenes, requests, names, device)
    share = area / sum(int(scene.valid.sum()) for scene in scenes)
    return {name: found.pop(name)[order] for name in names}, share
