"""What every layer needs to know about its adjacency argument."""

import numpy as np
import torch
from torch import Tensor
from torch_geometric import EdgeIndex
from torch_geometric.nn import MessagePassing

_HOOKS = [
    f"_{step}_forward_{kind}"
    for step in ("propagate", "message", "aggregate", "edge_update")
    for kind in ("pre_hooks", "hooks")
]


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
            raise ValueError(
                "Got edge_weight beside a matrix, which keeps its edges in an order of its own. "
                "Store the weights as the matrix's values."
            )
        if is_blocks(edge_index):
            return block_edges(edge_index)
        matrix = edge_index.to_sparse_coo().coalesce()
        return matrix.indices().flip(0), matrix.values()
    if edge_index.dim() != 2 or edge_index.size(0) != 2 or edge_index.is_floating_point():
        raise ValueError(
            f"edge_index is a {edge_index.dtype} tensor of shape {list(edge_index.shape)}. "
            "Give integers of shape [2, edges], or a torch.sparse matrix."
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
    if len(source):
        low, high = torch.stack([torch.stack(end.aminmax()) for end in edge_index], dim=1).tolist()
        if min(low) < 0 or high[0] >= size[0] or high[1] >= size[1]:
            raise IndexError(
                f"edge_index names a node outside {size[0]} sources, {size[1]} targets."
            )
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
    graphs, targets, sources = blocks.shape
    if suits_numpy(blocks):
        place = torch.from_numpy(np.flatnonzero(blocks.detach().numpy() != 0))
    else:
        place = blocks.flatten().nonzero().squeeze(1)
    target = place.div(sources, rounding_mode="trunc")
    first = torch.arange(graphs, device=blocks.device).repeat_interleave(targets) * sources
    source = first.index_select(0, target).add_(place).sub_(target, alpha=sources)
    return torch.stack([source, target]), blocks.flatten().index_select(0, place)


def suits_numpy(tensor: Tensor) -> bool:
    """NumPy selects with vector instructions, in a half to a quarter of torch's time on a CPU."""
    return tensor.is_cpu and tensor.dtype != torch.bfloat16 and not torch.compiler.is_compiling()


def may_skip_propagate(conv: MessagePassing, traceable: bool = False) -> bool:
    """Whether a faster back end may stand in for ``conv.propagate``.

    It may not while an explainer or a hook watches the messages. Under ``torch.compile`` it must
    be ``traceable``, with no choice that depends on the values of a tensor.
    """
    if conv.explain or (torch.compiler.is_compiling() and not traceable):
        return False
    return not any(getattr(conv, hooks) for hooks in _HOOKS)
