"""Attention in which a graph's edge weights bias the scores."""

from __future__ import annotations

import torch
from torch import Tensor
from torch_geometric.nn import Linear
from torch_geometric.typing import OptTensor
from torch_geometric.utils import softmax

from pyg_hsi.errors import InputError
from pyg_hsi.nn.attention import dense_attention
from pyg_hsi.nn.conv.base import GraphLayer, as_pair
from pyg_hsi.nn.conv.edges import is_blocks, plain_edges


class EdgeBiasedAttentionConv(GraphLayer):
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

    >>> conv = EdgeBiasedAttentionConv(8, 16, heads=4)
    >>> conv(torch.randn(3, 8), torch.tensor([[0, 1], [2, 2]]), torch.tensor([0.2, 0.8])).shape
    torch.Size([3, 16])
    """

    def __init__(self, in_channels: int | tuple[int, int], out_channels: int, heads: int = 1):
        super().__init__()
        if heads < 1 or out_channels % heads:
            raise InputError(f"{heads} heads cannot share {out_channels} channels. Give a divisor.")
        self.in_channels, self.out_channels, self.heads = in_channels, out_channels, heads
        sources, targets = (in_channels,) * 2 if isinstance(in_channels, int) else in_channels
        self.lin_query = Linear(targets, out_channels)
        self.lin_key = Linear(sources, out_channels, bias=False)  # the softmax would cancel a bias
        self.lin_value = Linear(sources, out_channels)

    def forward(
        self,
        x: Tensor | tuple[Tensor, Tensor],
        edge_index: Tensor,
        edge_weight: OptTensor = None,
        return_attention_weights: bool = False,
    ) -> Tensor | tuple[Tensor, tuple[Tensor, Tensor]]:
        """Attend over the edges.

        Args:
            x: The features, ``[nodes, in_channels]``, or a pair (sources, targets).
            edge_index: The edges, ``[2, edges]``, or a matrix of their weights.
            edge_weight: The weights, ``[edges]``; by default 1.
            return_attention_weights: Also give ``(edge_index, alpha)``, with ``[edges, heads]``.

        Returns:
            The new features, ``[targets, out_channels]``.
        """
        sources, targets = self._by_flow(as_pair(x))
        query = self.lin_query(targets).unflatten(1, (self.heads, -1))
        key = self.lin_key(sources).unflatten(1, (self.heads, -1))
        value = self.lin_value(sources).unflatten(1, (self.heads, -1))

        dense = is_blocks(edge_index) and edge_weight is None and not return_attention_weights
        if dense and self._may_fuse():
            heads = (one.unflatten(0, (len(edge_index), -1)) for one in (query, key, value))
            return dense_attention(*heads, weights=edge_index).flatten(0, 1)

        edge_index, edge_weight = plain_edges(edge_index, edge_weight)
        if edge_weight is None:
            edge_weight = query.new_ones(edge_index.size(1))
        size = tuple(map(len, as_pair(x)))
        alpha = self.edge_updater(
            edge_index, query=query, key=key, edge_weight=edge_weight, size=size
        )
        out = self.propagate(edge_index, value=value, alpha=alpha, size=size).flatten(1)
        return (out, (edge_index, alpha)) if return_attention_weights else out

    def edge_update(
        self, query_i: Tensor, key_j: Tensor, edge_weight: Tensor, index: Tensor, size_i: int | None
    ) -> Tensor:
        """Eq. 14, normalised over each target's edges: ``alpha``, ``[edges, heads]``."""
        absent = (edge_weight == 0)[:, None]
        score = (query_i * key_j).sum(dim=-1) * query_i.size(-1) ** -0.5
        score = score + edge_weight[:, None].masked_fill(absent, 1).log()
        score = score.masked_fill(absent, torch.finfo(score.dtype).min)
        return softmax(score, index, num_nodes=size_i).masked_fill(absent, 0)

    def message(self, value_j: Tensor, alpha: Tensor) -> Tensor:
        """The terms of eq. 15, ``[edges, heads, channels]``."""
        return alpha[..., None] * value_j

    def __repr__(self) -> str:
        name = type(self).__name__
        return f"{name}({self.in_channels}, {self.out_channels}, heads={self.heads})"
