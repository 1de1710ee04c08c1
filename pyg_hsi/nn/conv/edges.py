"""What every layer needs to know about its adjacency argument."""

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
            kept; or a ``torch.sparse`` matrix with one row per target, holding the weights.
        edge_weight: One weight per column of a ``[2, edges]`` tensor.

    >>> plain_edges(torch.tensor([[0.0, 0.0], [0.5, 0.0]]).to_sparse())
    (tensor([[0],
            [1]]), tensor([0.5000]))
    """
    if edge_index.layout != torch.strided:
        if edge_weight is not None:
            raise ValueError(
                "Got edge_weight beside a sparse matrix, which keeps its edges in an order of its "
                "own. Store the weights as the matrix's values."
            )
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


def may_skip_propagate(conv: MessagePassing) -> bool:
    """Whether a faster back end may stand in for ``conv.propagate``.

    It may not while an explainer or a hook watches the messages, nor under ``torch.compile``,
    which cannot trace a choice that depends on the values of a tensor.
    """
    if torch.compiler.is_compiling() or conv.explain:
        return False
    return not any(getattr(conv, hooks) for hooks in _HOOKS)
