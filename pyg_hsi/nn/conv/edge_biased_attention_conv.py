"""Attention in which a graph's edge weights bias the scores."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.nn import Linear, MessagePassing
from torch_geometric.typing import OptTensor
from torch_geometric.utils import softmax

from pyg_hsi.errors import InputError
from pyg_hsi.nn.conv.edges import is_blocks, may_skip_propagate, plain_edges
from pyg_hsi.nn.conv.sparse_attention import sparse_attention
from pyg_hsi.nn.shared_rows import Rows, rowwise


class EdgeBiasedAttentionConv(MessagePassing):
    r"""Multi-head attention over weighted edges (DAPGNet, eqs. 14 and 15).

    .. math::
        x'_i = \sum_j \alpha_{ij} v_j, \qquad
        \alpha_{ij} = \mathrm{softmax}_j (q_i \cdot k_j / \sqrt{d} + \log w_{ij})

    The edges are used as given: no self-loop is added, and a repeated edge counts twice. Weights
    must not be negative. An edge of weight 0 is no edge, and a node without edges gets zeros.

    Args:
        in_channels: The width of ``x``; -1 to learn it from the first input; a pair for
            (sources, targets).
        out_channels: The total width of the heads, which are concatenated.
        heads: The number of heads.

    Shapes:
        ``x`` is ``[nodes, in_channels]`` or a pair (sources, targets). Returns ``[targets,
        out_channels]``, and on request also ``(edge_index, alpha)`` with ``[edges, heads]``.

    >>> conv = EdgeBiasedAttentionConv(8, 16, heads=4)
    >>> conv(torch.randn(3, 8), torch.tensor([[0, 1], [2, 2]]), torch.tensor([0.2, 0.8])).shape
    torch.Size([3, 16])
    """

    def __init__(self, in_channels: int | tuple[int, int], out_channels: int, heads: int = 1):
        super().__init__(aggr="add", node_dim=0)
        if heads < 1 or out_channels % heads:
            raise InputError(f"{heads} heads cannot share {out_channels} channels. Give a divisor.")
        self.in_channels, self.out_channels, self.heads = in_channels, out_channels, heads
        sources, targets = (in_channels,) * 2 if isinstance(in_channels, int) else in_channels
        self.lin_query = Linear(targets, out_channels)
        self.lin_key = Linear(sources, out_channels, bias=False)  # the softmax would cancel a bias
        self.lin_value = Linear(sources, out_channels)

    def reset_parameters(self) -> None:
        super().reset_parameters()
        for lin in (self.lin_query, self.lin_key, self.lin_value):
            lin.reset_parameters()

    def forward(
        self,
        x: Rows | tuple[Tensor, Tensor],
        edge_index: Tensor,
        edge_weight: OptTensor = None,
        return_attention_weights: bool = False,
    ) -> Tensor | tuple[Tensor, tuple[Tensor, Tensor]]:
        sources, targets = x if isinstance(x, tuple) else (x, x)
        query = rowwise(self.lin_query, targets).unflatten(1, (self.heads, -1))
        key = rowwise(self.lin_key, sources).unflatten(1, (self.heads, -1))
        value = rowwise(self.lin_value, sources).unflatten(1, (self.heads, -1))
        fast = not return_attention_weights and may_skip_propagate(self, traceable=True)
        if fast and edge_weight is None and is_blocks(edge_index):
            return _dense_attention(query, key, value, edge_index).flatten(1)

        edge_index, edge_weight = plain_edges(edge_index, edge_weight)
        if edge_weight is None:
            edge_weight = query.new_ones(edge_index.size(1))

        if fast and self._suits_sparse_products(query, edge_weight):
            bias = edge_weight.log().to(query.dtype)
            return sparse_attention(query, key, value, edge_index, bias).flatten(1)

        size = (len(key), len(query))
        # edge_updater_type: (query: Tensor, key: Tensor, edge_weight: Tensor)
        alpha = self.edge_updater(
            edge_index, query=query, key=key, edge_weight=edge_weight, size=size
        )
        # propagate_type: (value: Tensor, alpha: Tensor)
        out = self.propagate(edge_index, value=value, alpha=alpha, size=size).flatten(1)
        return (out, (edge_index, alpha)) if return_attention_weights else out

    def edge_update(
        self, query_i: Tensor, key_j: Tensor, edge_weight: Tensor, index: Tensor, size_i: int | None
    ) -> Tensor:
        absent = (edge_weight == 0)[:, None]
        score = (query_i * key_j).sum(dim=-1) * query_i.size(-1) ** -0.5
        score = score + edge_weight[:, None].masked_fill(absent, 1).log()
        score = score.masked_fill(absent, torch.finfo(score.dtype).min)
        return softmax(score, index, num_nodes=size_i).masked_fill(absent, 0)

    def message(self, value_j: Tensor, alpha: Tensor) -> Tensor:
        return alpha[..., None] * value_j

    def _suits_sparse_products(self, query: Tensor, edge_weight: Tensor) -> bool:
        return (
            may_skip_propagate(self)
            and query.is_cpu
            and query.dtype in (torch.float32, torch.float64)
            and 0 < self.heads * len(edge_weight) < 2**31
            and bool(edge_weight.min() > 0)
        )

    def __repr__(self) -> str:
        name = type(self).__name__
        return f"{name}({self.in_channels}, {self.out_channels}, heads={self.heads})"


def _dense_attention(query: Tensor, key: Tensor, value: Tensor, blocks: Tensor) -> Tensor:
    """The layer's sums for ``[nodes, heads, d]`` features, in one of torch's fused kernels."""
    absent = blocks == 0
    bias = blocks.masked_fill(absent, 1).log().to(query.dtype).masked_fill_(absent, -torch.inf)
    query, key, value = (
        x.unflatten(0, (len(blocks), -1)).transpose(1, 2) for x in (query, key, value)
    )
    out = F.scaled_dot_product_attention(query, key, value, attn_mask=bias[:, None])
    return out.transpose(1, 2).flatten(0, 1)
