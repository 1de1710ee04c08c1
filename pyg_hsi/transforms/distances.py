"""Distances along edges, on any device."""

import math

import torch
from torch import Tensor

from pyg_hsi.errors import InputError

_CHUNK_VALUES = {"cpu": 2**17}  # small enough to stay in the cache


@torch.no_grad()
def edge_distances(x: Tensor, edge_index: Tensor) -> Tensor:
    """The squared distance between the rows of ``x`` at the two ends of each edge.

    Edges are taken a chunk at a time, so no ``[edges, channels]`` tensor is made.

    >>> edge_distances(torch.tensor([[0.0, 0.0], [3.0, 4.0]]), torch.tensor([[0], [1]]))
    tensor([25.])
    """
    x = x.contiguous()
    step = max(1, _CHUNK_VALUES.get(x.device.type, 2**24) // max(1, x.size(1)))
    distances = x.new_empty(edge_index.size(1))
    ones = x.new_ones(x.size(1))
    for (source, target), out in zip(edge_index.split(step, dim=1), distances.split(step)):
        difference = x.index_select(0, source).sub_(x.index_select(0, target))
        torch.mv(difference.square_(), ones, out=out)  # several times as fast as sum on short rows
    return distances


def similar_edges(x: Tensor, edge_index: Tensor, quantile: float) -> Tensor:
    """The edges whose ends are no farther apart in ``x`` than that quantile of them all."""
    if not 0 < quantile <= 1:
        raise InputError(f"quantile must be above 0 and at most 1; got {quantile!r}.")
    if quantile == 1 or edge_index.size(1) == 0:
        return edge_index
    distances = edge_distances(x, edge_index)
    threshold = distances.kthvalue(math.ceil(quantile * len(distances))).values
    return edge_index[:, distances <= threshold]
