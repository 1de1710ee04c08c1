from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import Parameter
from torch.nn.functional import dropout, leaky_relu
from torch_geometric.nn.inits import glorot
from torch_geometric.typing import OptTensor, Size
from torch_geometric.utils import softmax

from pyg_hsi.nn.conv.base import AttentionLayer, OptPair, is_transformed
from pyg_hsi.nn.conv.edges import plain_edges
from pyg_hsi.nn.conv.fused_attention import NEGATIVE_SLOPE, fused_attention


class ResidualGATConv(AttentionLayer):
    r"""The residual graph attention layer of JSRL (its eq. 7), whose heads are summed.

    .. math::
        \mathbf{x}'_i = \mathbf{x}_i + \mathrm{ReLU} \Big( \sum_h \sum_{j \in \mathcal{N}(i)}
        \alpha^h_{ij} \mathbf{W}^h \mathbf{x}_j \Big), \quad
        \alpha^h_{ij} = \mathrm{softmax}_j \, \mathrm{LeakyReLU} \big(
        \mathbf{a}^h_{\mathrm{src}} \mathbf{W}^h \mathbf{x}_j +
        \mathbf{a}^h_{\mathrm{dst}} \mathbf{W}^h \mathbf{x}_i \big)

    The edges are used as given: no self-loop is added, a repeated edge counts twice, and the
    values of a sparse matrix are ignored. A node with no incoming edge keeps its features.

    Args:
        channels: The width of the input, of each head and of the output.
        heads: The number of attention heads.
        dropout: The share of the attention weights that training drops.
        edge_dim: The width of ``edge_attr``, which adds a term to each score, as in ``GATConv``.
        **kwargs: Those of ``MessagePassing``, such as ``flow``.

    >>> conv = ResidualGATConv(8, heads=4)
    >>> conv(torch.randn(3, 8), torch.tensor([[0, 1], [1, 2]])).shape
    torch.Size([3, 8])
    """

    def __init__(
        self,
        channels: int,
        heads: int = 1,
        dropout: float = 0.0,
        edge_dim: int | None = None,
        **kwargs: object,
    ) -> None:
        if channels < 1 or heads < 1:
            raise ValueError(f"Got channels={channels} and heads={heads}. Both must be positive.")
        super().__init__(dropout, edge_dim, heads, **kwargs)
        self.channels = channels
        self.heads = heads
        self.weight = Parameter(torch.empty(heads, channels, channels))
        self.att_src = Parameter(torch.empty(heads, channels))
        self.att_dst = Parameter(torch.empty(heads, channels))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw all weights anew."""
        super().reset_parameters()
        glorot(self.weight.view(-1, self.channels))  # as one matrix, so the sum keeps its scale
        glorot(self.att_src)
        glorot(self.att_dst)

    def forward(
        self,
        x: Tensor | OptPair,
        edge_index: Tensor,
        edge_attr: OptTensor = None,
        size: Size = None,
        return_attention_weights: bool | None = None,
    ) -> Tensor | tuple[Tensor, tuple[Tensor, Tensor]]:
        """Attend over the edges.

        Args:
            x: The features, ``[nodes, channels]``, or a pair (sources, targets). Targets that are
                None count as zeros.
            edge_index: The edges, ``[2, edges]``, or a matrix.
            edge_attr: The edges' features, ``[edges, edge_dim]``.
            size: The numbers of (sources, targets).
            return_attention_weights: Also give ``(edge_index, alpha)``, with ``[edges, heads]``.

        Returns:
            The new features, ``[targets, channels]``.
        """
        sources, targets = self._sides(x, size, self.channels)
        edge_attr = self._edge_features(edge_attr, edge_index)
        edge_index, _ = plain_edges(edge_index)
        score_src = torch.einsum("ho,hoi->hi", self.att_src, self.weight) @ sources.T
        score_dst = torch.einsum("ho,hoi->hi", self.att_dst, self.weight) @ targets.T

        def attend(x: Tensor, weight: Tensor, src: Tensor, dst: Tensor) -> tuple[Tensor, Tensor]:
            score = self._by_flow((src.T, dst.T))
            alpha = self.edge_updater(edge_index, score=score, edge_attr=edge_attr)
            x, size = torch.einsum("hoi,ni->nho", weight, x), (score[0].size(0), score[1].size(0))
            return self.propagate(edge_index, x=x, alpha=alpha, size=size).sum(dim=1), alpha

        inputs = sources, self.weight, score_src, score_dst
        if not (return_attention_weights or is_transformed(*inputs)) and self._may_fuse():
            return targets + fused_attention(inputs, edge_index, attend).relu_()
        attended, alpha = attend(*inputs)
        out = targets + attended.relu()
        return (out, (edge_index, alpha)) if return_attention_weights else out

    def edge_update(
        self,
        score_j: Tensor,
        score_i: Tensor,
        index: Tensor,
        size_i: int,
        edge_attr: OptTensor = None,
    ) -> Tensor:
        """The attention weights ``alpha``, ``[edges, heads]``."""
        score = score_j + score_i if edge_attr is None else score_j + score_i + edge_attr[..., 0]
        alpha = softmax(leaky_relu(score, NEGATIVE_SLOPE), index, num_nodes=size_i)
        return dropout(alpha, self.dropout, self.training)

    def message(self, x_j: Tensor, alpha: Tensor) -> Tensor:
        """Each head's weighted projection of each edge's source, ``[edges, heads, channels]``."""
        return alpha[..., None] * x_j

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.channels}, heads={self.heads})"
