"""The graphs of labelled tiles, as the training loop takes them."""

import copy
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.data import Data

from pyg_hsi.estimators.training.forward import run_network
from pyg_hsi.estimators.training.loop import Task
from pyg_hsi.estimators.training.parallel import ranks

_MAX_HELD_BYTES = 2**29
_BATCH_NORMS = nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d
_FREEZE_AT = 0.5


class Tile(NamedTuple):
    """The graph of a window and its margin."""

    graph: Data
    nodes: Tensor
    """For each pixel of the window, its row of the network's output, or -1 if it is invalid."""


class LabelledTile(NamedTuple):
    """A way to make a tile, and its window's classes, with -1 where there is no label."""

    load: Callable[[], Tile]
    train: np.ndarray
    validation: np.ndarray


class GraphTask(Task):
    """A network and its tiles, of which each rank takes one a step.

    Graphs are held up to 512 MB, and the others are made again whenever they are needed. A GPU
    works in full precision too: in bfloat16 a sum over neighbours stops growing at 256 of them.
    """

    def __init__(self, network: nn.Module, tiles: Sequence[LabelledTile]) -> None:
        super().__init__()
        self.network, self.tiles, self.batch_size = network, tiles, ranks()[1]
        counts = np.array([np.count_nonzero(tile.train >= 0) for tile in tiles])
        # Ranks may have to take the same tile, so that an epoch is never less than a step.
        trained = counts.nonzero()[0]
        self.samples = np.resize(trained, max(len(trained), self.batch_size))
        self._mean_count = float(counts[trained].mean())
        self._several = len(trained) > 1
        self._held: dict[int, Tile] = {}
        self._held_bytes = 0

    def tile(self, number: int) -> Tile:
        tile = self._held.get(number) or self.tiles[number].load()
        if number not in self._held and self._held_bytes < _MAX_HELD_BYTES:
            tensors = [tile.nodes, *filter(torch.is_tensor, tile.graph.to_dict().values())]
            self._held[number] = tile
            self._held_bytes += sum(tensor.nbytes for tensor in tensors)
        return Tile(copy.copy(tile.graph), tile.nodes)  # to which a network may assign

    def batch(self, samples: np.ndarray, random: np.ndarray, done: float) -> tuple[object, ...]:
        if self._several and done >= _FREEZE_AT:
            # A tile holds only some classes, so its statistics are not those used for mapping.
            for module in self.network.modules():
                if isinstance(module, _BATCH_NORMS):
                    module.eval()
        tile = self.tile(samples[0])
        return tile.graph, *_labelled(tile, self.tiles[samples[0]].train)

    def forward(self, graph: Data, nodes: Tensor, y: Tensor) -> Tensor:
        loss = getattr(self.network, "loss", None)
        if loss is None or isinstance(loss, nn.Module):  # a criterion, such as CrossEntropyLoss
            criterion = F.cross_entropy if loss is None else loss
            value = criterion(run_network(self.network, graph)[nodes], y)
        else:
            graph.y = _commonest(nodes, y, len(graph.x))
            graph.train_mask = graph.y >= 0
            value = loss(graph, graph.y)
        return value * len(y) / self._mean_count  # every label counts alike, whatever its tile

    def validate(self) -> tuple[Tensor, Tensor] | None:
        logits, classes = [], []
        for number, labelled in enumerate(self.tiles):
            if (labelled.validation >= 0).any():
                tile = self.tile(number)
                nodes, y = _labelled(tile, labelled.validation)
                logits.append(run_network(self.network, tile.graph)[nodes])
                classes.append(y)
        return (torch.cat(logits), torch.cat(classes)) if logits else None


def _labelled(tile: Tile, classes: np.ndarray) -> tuple[Tensor, Tensor]:
    """The node and the class of each labelled pixel."""
    y = torch.as_tensor(classes, dtype=torch.long, device=tile.nodes.device)
    return tile.nodes[y >= 0], y[y >= 0]


def _commonest(nodes: Tensor, y: Tensor, num_nodes: int) -> Tensor:
    """The class that most of each node's labelled pixels have, and -1 if it has none."""
    votes = y.new_zeros(num_nodes, int(y.max()) + 1)
    votes.index_put_((nodes, y), torch.ones_like(y), accumulate=True)
    return torch.where(votes.any(dim=1), votes.argmax(dim=1), -1)
