"""Shrink a graph by merging nodes along its strongest edges."""

import torch
from torch import Tensor
from torch_geometric.index import index2ptr
from torch_geometric.utils import coalesce, segment

_JUMPS = 4  # a node joins a root at most 2 ** 4 edges away, so the result depends on no far node


def coarsen(
    edge_index: Tensor, edge_weight: Tensor, num_nodes: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Merge each node of an undirected graph with its most strongly tied neighbour.

    ``edge_index`` must be sorted by target, and the result is too.

    Returns:
        Each node's group, and the groups' edges and summed weights. Edges inside a group become
        its self-loop, so a random walk leaves a group as readily as it left its nodes.

    >>> path = torch.tensor([[1, 0, 2, 1, 3, 2], [0, 1, 1, 2, 2, 3]])
    >>> coarsen(path, torch.tensor([1, 1, 0.25, 0.25, 1, 1]), 4)[0]
    tensor([0, 0, 1, 1])
    """
    group = _merge(edge_index, edge_weight, num_nodes)
    edge_index, edge_weight = coalesce(group[edge_index], edge_weight, num_nodes, sort_by_row=False)
    return group, edge_index, edge_weight


def _merge(edge_index: Tensor, strength: Tensor, num_nodes: int) -> Tensor:
    source, target = edge_index
    nodes = torch.arange(num_nodes, device=source.device)
    strongest = segment(strength, index2ptr(target, num_nodes), reduce="max")
    chosen = (strength == strongest[target]).nonzero().squeeze(1)
    parent = nodes.scatter_reduce(0, target[chosen], source[chosen], "amin", include_self=False)
    parent = torch.where(parent[parent] == nodes, torch.minimum(parent, nodes), parent)
    for _ in range(_JUMPS):
        parent = parent[parent]
    is_root = torch.zeros_like(nodes).index_fill_(0, parent, 1)
    return (is_root.cumsum(0) - 1)[parent]
