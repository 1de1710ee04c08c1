"""GraphMamba's graph of tokens."""

from __future__ import annotations

import torch
from torch import Tensor
from torch_geometric.nn import Linear, MessagePassing
from torch_geometric.typing import OptTensor

from pyg_hsi.nn.conv.edges import may_skip_propagate, plain_edges


class TokenGraph(MessagePassing):
    r"""Aggregate tokens weighted by their dot products (GraphMamba, eqs. 8 to 10).

    .. math::
        x'_i = \mathrm{ReLU}(W \, \mathrm{mean}_j (x_i \cdot x_j / \sqrt{d}) x_j + b)

    The paper sums, unscaled. On its complete graphs that differs by a constant, which W absorbs.

    Shapes:
        ``x`` is ``[nodes, in_channels]`` or a pair (sources, targets). Without ``edge_index`` it
        is ``[graphs, nodes, in_channels]``, and each graph is complete, self-loops included.

    >>> TokenGraph(8, 16)(torch.randn(3, 8), torch.tensor([[0, 1], [2, 2]])).shape
    torch.Size([3, 16])
    >>> TokenGraph(8, 16)(torch.randn(2, 3, 8)).shape
    torch.Size([2, 3, 16])
    """

    def __init__(self, in_channels: int, out_channels: int):
        super().__init__(aggr="mean", node_dim=0)
        self.in_channels, self.out_channels = in_channels, out_channels
        self.lin = Linear(in_channels, out_channels)

    def reset_parameters(self) -> None:
        super().reset_parameters()
        self.lin.reset_parameters()

    def forward(self, x: Tensor | tuple[Tensor, Tensor], edge_index: OptTensor = None) -> Tensor:
        if edge_index is not None:
            out = self._over_edges(x, plain_edges(edge_index)[0])
        elif isinstance(x, Tensor) and x.dim() == 3:
            out = self._over_complete_graphs(x)
        else:
            raise ValueError("Give edge_index, or x as [graphs, nodes, channels] complete graphs.")
        return self.lin(out).relu_()

    def message(self, x_i: Tensor, x_j: Tensor) -> Tensor:
        return (x_i * x_j).sum(dim=-1, keepdim=True) * x_j.size(-1) ** -0.5 * x_j

    def _over_edges(self, x: Tensor | tuple[Tensor, Tensor], edge_index: Tensor) -> Tensor:
        pair = x if isinstance(x, tuple) else (x, x)
        # propagate_type: (x: tuple[Tensor, Tensor])
        return self.propagate(edge_index, x=pair)

    def _over_complete_graphs(self, x: Tensor) -> Tensor:
        graphs, nodes, channels = x.shape
        if may_skip_propagate(self, traceable=True):
            return torch.bmm(x, x.mT).mul_(channels**-0.5 / max(nodes, 1)).bmm(x)
        number = torch.arange(graphs * nodes, device=x.device).view(graphs, 1, nodes)
        edge_index = torch.stack(torch.broadcast_tensors(number, number.mT)).flatten(1)
        return self._over_edges(x.flatten(0, 1), edge_index).view_as(x)
