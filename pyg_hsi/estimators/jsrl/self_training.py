"""JSRL's first stage: a residual GAT learns pseudo-labels and then revises them."""

import math
from collections.abc import Iterator
from itertools import repeat

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch_geometric.data import Data
from torch_geometric.utils import from_scipy_sparse_matrix, scatter, to_scipy_sparse_matrix

from pyg_hsi.progress import track

_TILE = 12
_PIXELS_PER_STEP = 2304
_WARM_UP = 0.75
_LEAST_SHARE = 0.25
_ODDS = 5  # less joins fields that the labels kept apart; much more corrects nothing


def self_train(
    network: torch.nn.Module,
    graph: Data,
    labels: Tensor,
    epochs: int = 200,
    lr: float = 1e-3,
    paper: bool = False,
) -> Tensor:
    """Train ``network`` on pseudo-labels (eq. 8) and give them back as it revises them (eq. 9).

    Each epoch is one step on random tiles of the pixel graph. The revisions start after three
    quarters of the steps, and the last one covers every pixel. With ``paper`` each step takes the
    whole graph, and a pixel moves to any likelier cluster.
    """
    samples = tile_samples(graph, graph.num_nodes if paper else _PIXELS_PER_STEP)
    odds = 1 if paper else _ODDS
    labels = labels.clone()
    counts = labels.bincount()
    least = (counts * _LEAST_SHARE).ceil()
    optimizer = torch.optim.Adam(network.parameters(), lr, fused=True)
    network.train()
    for epoch, (nodes, edge_index) in zip(track(range(epochs), "GAT"), samples):
        logits = network(graph.x[nodes], edge_index)
        optimizer.zero_grad()
        cross_entropy(logits, labels[nodes]).backward()
        optimizer.step()
        if epoch >= _WARM_UP * epochs:
            labels[nodes] = revise(labels[nodes], logits.detach(), counts, least, odds)
    with torch.no_grad():
        return revise(labels, network.eval()(graph.x, graph.edge_index), counts, least, odds)


def revise(
    labels: Tensor, logits: Tensor, counts: Tensor, least: Tensor, odds: float = _ODDS
) -> Tensor:
    """Move each pixel to its most likely cluster, and update the clusters' ``counts`` in place.

    A pixel stays unless that cluster is ``odds`` times as likely as its own, so an undecided
    network changes nothing. A cluster that would fall below ``least`` pixels loses none.
    """
    best, proposed = logits[:, : len(counts)].max(dim=1)
    own = logits.gather(1, labels.unsqueeze(1)).squeeze(1)
    proposed = torch.where(best - own > math.log(odds), proposed, labels)
    leaving = scatter((proposed != labels).long(), labels, dim_size=len(counts))
    revised = torch.where((counts - leaving >= least)[labels], proposed, labels)
    counts.index_add_(0, revised, torch.ones_like(labels))
    counts.index_add_(0, labels, -torch.ones_like(labels))
    return revised


def tile_samples(graph: Data, pixels: int = _PIXELS_PER_STEP) -> Iterator[tuple[Tensor, Tensor]]:
    """Endless random sets of square tiles with about ``pixels`` nodes, and the edges among those.

    A graph no larger than one such set is given whole.
    """
    count, device = graph.num_nodes, graph.edge_index.device
    if count <= pixels:
        yield from repeat((torch.arange(count, device=device), graph.edge_index))
    # Slicing a CSR matrix reads only the tiles' edges, where PyG's subgraph reads them all.
    by_target = to_scipy_sparse_matrix(graph.edge_index, num_nodes=count).T.tocsr()
    tiles = _tiles(graph)
    per_step = math.ceil(pixels * len(tiles) / count)
    while True:
        for chosen in torch.randperm(len(tiles)).tensor_split(max(1, len(tiles) // per_step)):
            nodes = torch.cat([tiles[tile] for tile in chosen.tolist()])
            rows = nodes.cpu().numpy()
            yield nodes, from_scipy_sparse_matrix(by_target[rows][:, rows].T)[0].to(device)


def _tiles(graph: Data) -> tuple[Tensor, ...]:
    """The nodes of each square tile."""
    row, column = (graph.pos.long() // _TILE).t()
    scene = 0 if graph.batch is None else graph.batch
    keys, order = ((scene * (row.max() + 1) + row) * (column.max() + 1) + column).sort(stable=True)
    return order.split(keys.unique_consecutive(return_counts=True)[1].tolist())
