"""Attention in which a graph's edge weights bias the scores."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn.functional import dropout
from torch_geometric.nn import Linear
from torch_geometric.typing import OptTensor, Size
from torch_geometric.utils import softmax

from pyg_hsi.errors import InputError
from pyg_hsi.nn.attention import dense_attention
from pyg_hsi.nn.conv.base import AttentionLayer, OptPair
from pyg_hsi.nn.conv.edges import is_blocks, plain_edges


class EdgeBiasedAttentionConv(AttentionLayer):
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
        dropout: The share of the attention weights that training drops.
        edge_dim: The width of ``edge_attr``, whose projection is added to each edge's key and
            value, as in ``TransformerConv``.
        **kwargs: Those of ``MessagePassing``, such as ``flow``.

    >>> conv = EdgeBiasedAttentionConv(8, 16, heads=4)
    >>> conv(torch.randn(3, 8), torch.tensor([[0, 1], [2, 2]]), torch.tensor([0.2, 0.8])).shape
    torch.Size([3, 16])
    """

    def __init__(
        self,
        in_channels: int | tuple[int, int],
        out_channels: int,
        heads: int = 1,
        dropout: float = 0.0,
        edge_dim: int | None = None,
        **kwargs: object,
    ) -> None:
        super().__init__(dropout, edge_dim, out_channels, **kwargs)
        if heads < 1 or out_channels % heads:
            raise InputError(f"{heads} heads cannot share {out_channels} channels. Give a divisor.")
        self.in_channels, self.out_channels, self.heads = in_channels, out_channels, heads
        sources, targets = (in_channels,) * 2 if isinstance(in_channels, int) else in_channels
        self.lin_query = Linear(targets, out_channels)
        self.lin_key = Linear(sources, out_channels, bias=False)  # the softmax would cancel a bias
        self.lin_value = Linear(sources, out_channels)

    def forward(
        self,
        x: Tensor | OptPair,
        edge_index: Tensor,
        edge_weight: OptTensor = None,
        return_attention_weights: bool = False,
        edge_attr: OptTensor = None,
        size: Size = None,
    ) -> Tensor | tuple[Tensor, tuple[Tensor, Tensor]]:
        """Attend over the edges.

        Args:
            x: The features, ``[nodes, in_channels]``, or a pair (sources, targets). Targets that
                are None count as zeros.
            edge_index: The edges, ``[2, edges]``, or a matrix of their weights.
            edge_weight: The weights, ``[edges]``; by default 1.
            return_attention_weights: Also give ``(edge_index, alpha)``, with ``[edges, heads]``.
            edge_attr: The edges' features, ``[edges, edge_dim]``. Without weights they may come
                third, as in PyG's layers.
            size: The numbers of (sources, targets).

        Returns:
            The new features, ``[targets, out_channels]``.
        """
        if self.lin_edge is not None and edge_attr is None:
            edge_weight, edge_attr = None, edge_weight
        sources, targets = self._sides(x, size, self.lin_query.in_channels)
        query = self.lin_query(targets).unflatten(1, (self.heads, -1))
        key = self.lin_key(sources).unflatten(1, (self.heads, -1))
        value = self.lin_value(sources).unflatten(1, (self.heads, -1))
        edge_attr = self._edge_features(edge_attr, edge_index)

        dense = is_blocks(edge_index) and edge_weight is None and not return_attention_weights
        if dense and self._may_fuse():
            q, k, v = (one.unflatten(0, (edge_index.size(0), -1)) for one in (query, key, value))
            return dense_attention(q, k, v, edge_index).flatten(0, 1)

        edge_index, edge_weight = plain_edges(edge_index, edge_weight)
        if edge_weight is None:
            edge_weight = query.new_ones(edge_index.size(1))
        shared = {"edge_attr": edge_attr, "size": self._by_flow((key.size(0), query.size(0)))}
        alpha = self.edge_updater(
            edge_index, query=query, key=key, edge_weight=edge_weight, **shared
        )
        out = self.propagate(edge_index, value=value, alpha=alpha, **shared).flatten(1)
        return (out, (edge_index, alpha)) if return_attention_weights else out

    def edge_update(
        self,
        query_i: Tensor,
        key_j: Tensor,
        edge_weight: Tensor,
        index: Tensor,
        size_i: int | None,
        edge_attr: OptTensor = None,
    ) -> Tensor:
        """Eq. 14, normalised over each target's edges: ``alpha``, ``[edges, heads]``."""
        absent = (edge_weight == 0)[:, None]
        key_j = key_j if edge_attr is None else key_j + edge_attr
        score = (query_i * key_j).sum(dim=-1) * query_i.size(-1) ** -0.5
        score = score + edge_weight[:, None].masked_fill(absent, 1).log()
        score = score.masked_fill(absent, torch.finfo(score.dtype).min)
        alpha = softmax(score, index, num_nodes=size_i).masked_fill(absent, 0)
        return dropout(alpha, self.dropout, self.training)

    def message(self, value_j: Tensor, alpha: Tensor, edge_attr: OptTensor = None) -> Tensor:
        """The terms of eq. 15, ``[edges, heads, channels]``."""
        return alpha[..., None] * (value_j if edge_attr is None else value_j + edge_attr)

    def __repr__(self) -> str:
        name = type(self).__name__
        return f"{name}({self.in_channels}, {self.out_channels}, heads={self.heads})"
