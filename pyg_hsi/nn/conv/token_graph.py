"""GraphMamba's graph of tokens."""

from __future__ import annotations

from torch import Tensor
from torch_geometric.nn import Linear, MeanAggregation
from torch_geometric.typing import OptTensor

from pyg_hsi.errors import InputError
from pyg_hsi.nn.conv.base import GraphLayer, as_pair
from pyg_hsi.nn.conv.edges import plain_edges


class TokenGraph(GraphLayer):
    r"""Aggregate tokens weighted by their dot products (GraphMamba, eqs. 8 to 10).

    .. math::
        x'_i = \mathrm{ReLU}(W \, \mathrm{mean}_j (x_i \cdot x_j / \sqrt{d}) x_j + b)

    The paper sums, unscaled. On its complete graphs that differs by a constant, which W absorbs.

    Args:
        in_channels: The width of ``x``, or -1 to take it from the first call.
        out_channels: The width of the output.
        **kwargs: Those of ``MessagePassing``, such as ``flow``.

    >>> import torch
    >>> TokenGraph(8, 16)(torch.randn(3, 8), torch.tensor([[0, 1], [2, 2]])).shape
    torch.Size([3, 16])
    >>> TokenGraph(8, 16)(torch.randn(2, 3, 8)).shape
    torch.Size([2, 3, 16])
    """

    _aggregation = MeanAggregation

    def __init__(self, in_channels: int, out_channels: int, **kwargs: object) -> None:
        super().__init__(**kwargs)
        self.in_channels, self.out_channels = in_channels, out_channels
        self.lin = Linear(in_channels, out_channels)

    def forward(self, x: Tensor | tuple[Tensor, Tensor], edge_index: OptTensor = None) -> Tensor:
        """Aggregate over the edges.

        Args:
            x: The tokens, ``[nodes, in_channels]``, or a pair (sources, targets).
            edge_index: The edges, ``[2, edges]``, or a matrix. Without it ``x`` is ``[graphs,
                nodes, in_channels]``, and each graph is complete, self-loops included.

        Returns:
            ``out_channels`` features for each target.
        """
        if edge_index is not None:
            out = self.propagate(plain_edges(edge_index)[0], x=as_pair(x))
        elif not isinstance(x, Tensor) or x.dim() != 3:
            raise InputError("Give edge_index, or x as [graphs, nodes, channels] complete graphs.")
        elif self._may_fuse():
            adjacency = x @ x.mT  # eq. 8
            out = adjacency.mul_(x.size(2) ** -0.5 / max(x.size(1), 1)) @ x  # eq. 9
        else:
            edge_index, _ = plain_edges(x.new_ones(len(x), x.size(1), x.size(1)))
            out = self.propagate(edge_index, x=as_pair(x.flatten(0, 1))).unflatten(0, x.shape[:2])
        return self.lin(out).relu()  # eq. 10

    def message(self, x_i: Tensor, x_j: Tensor) -> Tensor:
        """Each edge's source token, times its scaled dot product with the target's."""
        return (x_i * x_j).sum(dim=-1, keepdim=True) * x_j.size(-1) ** -0.5 * x_j
