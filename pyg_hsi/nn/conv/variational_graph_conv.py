from __future__ import annotations

import torch
from torch import Tensor
from torch_geometric.nn import Linear
from torch_geometric.utils import scatter

from pyg_hsi.nn.conv.base import GraphLayer, as_pair
from pyg_hsi.nn.conv.edges import plain_edges


class VariationalGraphConv(GraphLayer):
    r"""The last layer of a variational graph autoencoder: one graph convolution with two heads.

    .. math::
        \mathbf{H} = \hat{\mathbf{D}}^{-1/2} (\mathbf{A} + \mathbf{I}) \hat{\mathbf{D}}^{-1/2}
        \mathbf{X}, \quad
        \boldsymbol{\mu} = \mathbf{H} \mathbf{W}_\mu + \mathbf{b}_\mu, \quad
        \log \boldsymbol{\sigma} = \mathbf{H} \mathbf{W}_\sigma + \mathbf{b}_\sigma

    It gives what two ``GCNConv`` layers give, for one pass over the edges, and is by itself an
    encoder for PyG's ``VGAE``. A self-loop among the edges adds to the identity's.

    Args:
        in_channels: The width of the input, or -1 to take it from the first call.
        out_channels: The width of the latent space.
        **kwargs: Those of ``MessagePassing``, such as ``flow``.

    >>> mu, logstd = VariationalGraphConv(8, 2)(torch.randn(3, 8), torch.tensor([[0, 1], [1, 0]]))
    >>> mu.shape
    torch.Size([3, 2])
    """

    def __init__(self, in_channels: int, out_channels: int, **kwargs: object) -> None:
        super().__init__(**kwargs)
        self.in_channels = in_channels
        self.out_channels = out_channels
        options = {"weight_initializer": "glorot", "bias_initializer": "zeros"}
        self.lin_mu = Linear(in_channels, out_channels, **options)
        self.lin_logstd = Linear(in_channels, out_channels, **options)

    def forward(
        self, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Encode each node as a normal distribution.

        Args:
            x: The features, ``[nodes, in_channels]``.
            edge_index: The edges, ``[2, edges]``, or a matrix of their weights.
            edge_weight: The weights, ``[edges]``; by default 1.

        Returns:
            The mean and the log of the standard deviation, each ``[nodes, out_channels]``.
        """
        x, _ = as_pair(x)
        edge_index, edge_weight = plain_edges(edge_index, edge_weight)
        _, target = self._by_flow((edge_index[0], edge_index[1]))
        weight = target.new_ones(target.shape) if edge_weight is None else edge_weight
        degree = scatter(weight, target, dim_size=x.size(0)) + 1
        scale = degree.to(torch.promote_types(x.dtype, torch.float32)).rsqrt().to(x.dtype)[:, None]
        x = scale * x
        x = scale * (x + self.propagate(edge_index, x=x, edge_weight=edge_weight))
        return self.lin_mu(x), self.lin_logstd(x)

    def message(self, x_j: Tensor, edge_weight: Tensor | None) -> Tensor:
        """Each edge's source features, times its weight."""
        return x_j if edge_weight is None else edge_weight.to(x_j.dtype).unsqueeze(1) * x_j
