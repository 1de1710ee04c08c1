"""Keep the tiles that a fit has diffused, since the training scene is usually mapped next."""

import numpy as np
import torch

from pyg_hsi.estimators.diffusion.features import FeatureSpace, Tile, TileFeatures

_MOST_NODES = 700_000  # at about 0.8 kB each


class TileCache:
    """Gives each tile's features, and once more without computing them if its values are the same.

    Args:
        capacity: How many nodes may still be kept.
    """

    def __init__(self, capacity: int = 0) -> None:
        self.capacity = capacity
        self.kept: dict[tuple[int, int, int], TileFeatures] = {}

    @classmethod
    def for_training(cls, pixels: list[int]) -> "TileCache":
        """A cache for one scene of so many ``pixels``. Larger jobs need the memory to stream."""
        return cls(_MOST_NODES if len(pixels) == 1 and pixels[0] < 3 * _MOST_NODES else 0)

    def get(
        self, space: FeatureSpace, tile: Tile, device: torch.device, scene: int
    ) -> TileFeatures:
        """What ``TileFeatures`` gives for these arguments."""
        key = scene, tile.window.top, tile.window.left
        graph = self.kept.pop(key, None)
        if graph and graph.values.device == device and _is_same(graph.tile, tile):
            return graph
        graph = TileFeatures(space, tile, device, scene)
        if len(graph.values) <= self.capacity:
            self.capacity -= len(graph.values)
            self.kept[key] = graph
        return graph

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return TileCache, ()  # a pickled or copied model carries no tiles


def _is_same(first: Tile, second: Tile) -> bool:
    return (
        (first.window, first.outer) == (second.window, second.outer)
        and np.array_equal(first.valid, second.valid)
        and np.array_equal(first.values, second.values)
    )
