from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import Parameter
from torch.nn.functional import leaky_relu
from torch_geometric.nn import MessagePassing
from torch_geometric.nn.inits import glorot
from torch_geometric.utils import softmax

from pyg_hsi.nn.conv.edges import may_skip_propagate, plain_edges
from pyg_hsi.nn.conv.fused_attention import NEGATIVE_SLOPE, fused_attention


class ResidualGATConv(MessagePassing):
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

    Shapes:
        ``x`` is ``[nodes, channels]``, or a pair (sources, targets). The output is
        ``[targets, channels]``, and the attention weights are ``[edges, heads]``.

    >>> conv = ResidualGATConv(8, heads=4)
    >>> conv(torch.randn(3, 8), torch.tensor([[0, 1], [1, 2]])).shape
    torch.Size([3, 8])
    """

    def __init__(self, channels: int, heads: int = 1) -> None:
        super().__init__(aggr="sum", node_dim=0)
        if channels < 1 or heads < 1:
            raise ValueError(f"Got channels={channels} and heads={heads}. Both must be positive.")
        self.channels = channels
        self.heads = heads
        self.weight = Parameter(torch.empty(heads, channels, channels))
        self.att_src = Parameter(torch.empty(heads, channels))
        self.att_dst = Parameter(torch.empty(heads, channels))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        super().reset_parameters()
        glorot(self.weight.view(-1, self.channels))  # as one matrix, so the sum keeps its scale
        glorot(self.att_src)
        glorot(self.att_dst)

    def forward(
        self,
        x: Tensor | tuple[Tensor, Tensor],
        edge_index: Tensor,
        return_attention_weights: bool | None = None,
    ) -> Tensor | tuple[Tensor, tuple[Tensor, Tensor]]:
        """Run the layer. With ``return_attention_weights``, also give ``(edge_index, alpha)``."""
        x_src, x_dst = (x, x) if isinstance(x, Tensor) else x
        edge_index, _ = plain_edges(edge_index)
        score_src = torch.einsum("ho,hoi->hi", self.att_src, self.weight) @ x_src.t()
        score_dst = torch.einsum("ho,hoi->hi", self.att_dst, self.weight) @ x_dst.t()

        if not return_attention_weights and may_skip_propagate(self):
            out = fused_attention(x_src, self.weight, score_src, score_dst, edge_index)
            return out.relu_() + x_dst

        alpha = self.edge_updater(edge_index, score=(score_src.t(), score_dst.t()))
        out = self.propagate(edge_index, x=(x_src, x_dst), alpha=alpha)
        out = torch.einsum("nhi,hoi->no", out, self.weight).relu() + x_dst
        return (out, (edge_index, alpha)) if return_attention_weights else out

    def edge_update(self, score_j: Tensor, score_i: Tensor, index: Tensor, size_i: int) -> Tensor:
        return softmax(leaky_relu(score_j + score_i, NEGATIVE_SLOPE), index, num_nodes=size_i)

    def message(self, x_j: Tensor, alpha: Tensor) -> Tensor:
        return alpha.unsqueeze(2) * x_j.unsqueeze(1)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.channels}, heads={self.heads})"
