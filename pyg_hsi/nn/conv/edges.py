"""What every layer needs to know about its adjacency argument."""

import torch
from torch import Tensor
from torch_geometric import EdgeIndex

from pyg_hsi.errors import InputError


def plain_edges(
    edge_index: Tensor, edge_weight: Tensor | None = None
) -> tuple[Tensor, Tensor | None]:
    """Give any accepted adjacency as an int64 ``[2, edges]`` tensor and its weights.

    Args:
        edge_index: An int64 or int32 ``[2, edges]`` tensor or an ``EdgeIndex``, whose order is
            kept; or a ``torch.sparse`` matrix with one row per target, holding the weights; or
            the weights of graphs of one size, as ``[graphs, targets, sources]``.
        edge_weight: One weight per column of a ``[2, edges]`` tensor.

    >>> plain_edges(torch.tensor([[0.0, 0.0], [0.5, 0.0]]).to_sparse())
    (tensor([[0],
            [1]]), tensor([0.5000]))
    """
    if edge_index.layout != torch.strided or is_blocks(edge_index):
        if edge_weight is not None:
            raise InputError(
                "Got edge_weight beside a matrix, which keeps its edges in an order of its own. "
                "Store the weights as the matrix's values."
            )
        if is_blocks(edge_index):
            return block_edges(edge_index)
        matrix = edge_index.to_sparse_coo().coalesce()
        return matrix.indices().flip(0), matrix.values()
    if edge_index.dim() != 2 or edge_index.size(0) != 2 or edge_index.is_floating_point():
        raise InputError(
            f"edge_index is a {edge_index.dtype} tensor of shape {list(edge_index.shape)}. "
            "Give integers of shape [2, edges], or a torch.sparse matrix."
        )
    if edge_weight is not None and edge_weight.shape != edge_index.shape[1:]:
        raise InputError(
            f"edge_weight has the shape {list(edge_weight.shape)}. "
            f"Give one weight for each edge: [{edge_index.size(1)}]."
        )
    if isinstance(edge_index, EdgeIndex):
        edge_index = edge_index.as_tensor()
    return edge_index.long(), edge_weight


def sorted_by_target(
    edge_index: Tensor, size: tuple[int, int], *values: Tensor
) -> tuple[Tensor, ...]:
    """The sources, the targets and each of the edges' ``values``, ready for a sparse product.

    Such a product checks no bounds, so this refuses nodes outside ``size`` (sources, targets).
    """
    source, target = edge_index
    for end, nodes in zip(edge_index, size):
        if len(end) and not 0 <= end.min() <= end.max() < nodes:
            raise IndexError(f"edge_index names a node outside {size} (sources, targets).")
    if not (target[1:] < target[:-1]).any():
        return source, target, *values
    target, order = target.sort(stable=True)
    return source.index_select(0, order), target, *(one.index_select(0, order) for one in values)


def is_blocks(adjacency: Tensor) -> bool:
    """Whether this is the dense weights of several graphs, ``[graphs, targets, sources]``."""
    dense = adjacency.layout == torch.strided
    return dense and adjacency.dim() == 3 and adjacency.is_floating_point()


def block_edges(blocks: Tensor) -> tuple[Tensor, Tensor]:
    """The entries that are not 0, as a batch's ``edge_index``, sorted by target, and weights.

    >>> block_edges(torch.tensor([[[0.0, 2.0], [0.0, 0.0]], [[0.0, 0.0], [3.0, 0.0]]]))
    (tensor([[1, 2],
            [0, 3]]), tensor([2., 3.]))
    """
    graph, target, source = blocks.nonzero(as_tuple=True)
    edge_index = torch.stack([graph * blocks.size(2) + source, graph * blocks.size(1) + target])
    return edge_index, blocks[graph, target, source]


def equal_graphs(batch: Tensor) -> list[Tensor]:
    """The nodes of a batch's graphs, as one ``[graphs, nodes]`` tensor for each size of graph.

    >>> equal_graphs(torch.tensor([0, 0, 1, 2, 2]))[1]
    tensor([[0, 1],
            [3, 4]])
    """
    order = batch.argsort(stable=True)
    sizes = batch.bincount()[batch[order]]
    return [order[sizes == size].view(-1, size) for size in sizes.unique().tolist()]
