"""Nearest-neighbour graphs that need no compiled extension."""

import torch
from torch import Tensor

from pyg_hsi.nn.conv.edges import equal_graphs

try:
    import torch_cluster
except ImportError, OSError:  # OSError: it was built for another version of torch
    torch_cluster = None

_BLOCK = 2**21  # distances held at once
_TORCH_CLUSTER_MAX_K = 100


@torch.no_grad()
def knn_graph(x: Tensor, k: int, batch: Tensor | None = None, loop: bool = False) -> Tensor:
    """Send an edge to each node from the ``k`` nodes of its graph that are nearest in ``x``.

    This runs through torch-cluster when that is installed, and otherwise in plain torch, on any
    device and in memory linear in the nodes. Ties are broken in no stated order.

    Args:
        x: The features, ``[nodes, channels]``.
        k: The number of neighbours. A graph too small for that is fully connected.
        batch: Each node's graph, in ascending order.
        loop: Whether a node counts as its own neighbour.

    Returns:
        ``edge_index``, sorted by target and then by distance.

    >>> knn_graph(torch.tensor([[0.0], [1.0], [5.0]]), k=1)
    tensor([[1, 0, 1],
            [0, 1, 2]])
    """
    x = x.unsqueeze(1) if x.dim() == 1 else x
    batch = x.new_zeros(len(x), dtype=torch.long) if batch is None else batch.long()
    if k < 1:
        raise ValueError(f"Got k={k}. Ask for at least one neighbour.")
    if x.dim() != 2 or batch.shape != x.shape[:1] or (batch[1:] < batch[:-1]).any():
        raise ValueError("x must be [nodes, channels], and batch [nodes] in ascending order.")
    if not x.isfinite().all():
        raise ValueError("x holds NaN or infinite values. Leave those nodes out.")
    if len(x) == 0:
        return batch.new_empty(2, 0)
    x = x.to(torch.promote_types(x.dtype, torch.float32))
    if torch_cluster is not None and k < _TORCH_CLUSTER_MAX_K:
        return _compiled(x, k, batch, loop)
    with torch.autocast(x.device.type, enabled=False):
        return _plain(x, k, batch, loop)


def _compiled(x: Tensor, k: int, batch: Tensor, loop: bool) -> Tensor:
    target, source = torch_cluster.knn(x, x, k if loop else k + 1, batch, batch)
    edge_index = torch.stack([source, target])
    if loop:
        return edge_index
    # Among equal points a node may miss itself, which leaves it one neighbour too many.
    edge_index = edge_index[:, source != target]
    target = edge_index[1].contiguous()
    rank = torch.arange(len(target), device=x.device) - torch.searchsorted(target, target)
    return edge_index[:, rank < k]


def _plain(x: Tensor, k: int, batch: Tensor, loop: bool) -> Tensor:
    source = batch.new_full((len(x), min(k, len(x))), -1)
    for graphs in equal_graphs(batch):
        size = graphs.size(1)
        for nodes in graphs.split(max(1, _BLOCK // size**2)):
            nearest = _nearest(x[nodes], min(k, size if loop else size - 1), loop)
            source[nodes, : nearest.size(2)] = nearest + nodes[:, :1, None]
    found = source >= 0
    return torch.stack([source[found], found.nonzero()[:, 0]])


def _nearest(x: Tensor, k: int, loop: bool) -> Tensor:
    """Each node's ``k`` nearest within its graph, for ``x`` of ``[graphs, nodes, channels]``."""
    x = x - x.mean(dim=1, keepdim=True)  # a common offset would cost the products their precision
    norms = x.square().sum(dim=2).unsqueeze(1)
    step = max(1, _BLOCK // x.size(1))
    nearest = []
    for start in range(0, x.size(1), step):
        distances = torch.baddbmm(norms, x[:, start : start + step], x.mT, alpha=-2)
        distances.diagonal(start, 1, 2).fill_(-torch.inf if loop else torch.inf)
        nearest.append(distances.topk(k, largest=False).indices)
    return torch.cat(nearest, dim=1)
