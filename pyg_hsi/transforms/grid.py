"""Edges between neighbouring pixels, and distances along edges, on any device."""

import torch
from torch import Tensor

from pyg_hsi.errors import InputError

_SQUARED_RADIUS = {4: 1, 8: 2, 12: 4}
_CHUNK_VALUES = {"cpu": 2**17}  # small enough to stay in the cache


def grid_edges(valid: Tensor, neighbors: int = 8) -> Tensor:
    """Join each valid pixel to the valid ones among its 4, 8 or 12 nearest.

    Args:
        valid: A boolean ``[height, width]`` mask. Its true pixels are the nodes, in row order.
        neighbors: The size of the neighbourhood.

    Returns:
        ``edge_index`` with both directions and no self-loops, sorted by target and then source.

    >>> grid_edges(torch.tensor([[True, True], [False, True]]), neighbors=4)
    tensor([[1, 0, 2, 1],
            [0, 1, 1, 2]])
    """
    if neighbors not in _SQUARED_RADIUS:
        raise InputError(f"A pixel cannot have {neighbors!r} neighbors. Choose 4, 8 or 12.")
    height, width = valid.shape
    node = torch.full((height + 4, width + 4), -1, dtype=torch.int32, device=valid.device)
    numbers = valid.flatten().cumsum(0, dtype=torch.int32).view(height, width) - 1
    node[2:-2, 2:-2] = numbers.masked_fill_(~valid, -1)
    shifted = [
        node[row : row + height, column : column + width]
        for row in range(5)
        for column in range(5)
        if 0 < (row - 2) ** 2 + (column - 2) ** 2 <= _SQUARED_RADIUS[neighbors]
    ]
    source = torch.stack(shifted, dim=-1)
    target = node[2:-2, 2:-2, None].expand_as(source)
    kept = ((source >= 0) & (target >= 0)).flatten().nonzero().squeeze(1)
    return torch.stack([source.flatten()[kept], target.flatten()[kept]]).long()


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
