from __future__ import annotations

from torch import Tensor
from torch_geometric.nn import Linear, MessagePassing
from torch_geometric.utils import scatter

from pyg_hsi.nn.conv.edges import plain_edges


class VariationalGraphConv(MessagePassing):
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

    Shapes:
        ``x`` is ``[nodes, in_channels]``. The output is the pair ``(mu, logstd)``, each
        ``[nodes, out_channels]``.

    >>> import torch
    >>> mu, logstd = VariationalGraphConv(8, 2)(torch.randn(3, 8), torch.tensor([[0, 1], [1, 0]]))
    >>> mu.shape
    torch.Size([3, 2])
    """

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__(aggr="sum")
        self.in_channels = in_channels
        self.out_channels = out_channels
        options = {"weight_initializer": "glorot", "bias_initializer": "zeros"}
        self.lin_mu = Linear(in_channels, out_channels, **options)
        self.lin_logstd = Linear(in_channels, out_channels, **options)

    def reset_parameters(self) -> None:
        super().reset_parameters()
        self.lin_mu.reset_parameters()
        self.lin_logstd.reset_parameters()

    def forward(
        self, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Give the mean and the log of the standard deviation of each node's latent vector."""
        edge_index, edge_weight = plain_edges(edge_index, edge_weight)
        weight = x.new_ones(edge_index.size(1)) if edge_weight is None else edge_weight
        degree = scatter(weight, edge_index[1], dim_size=x.size(0)) + 1
        scale = degree.rsqrt().to(x.dtype).unsqueeze(1)
        x = scale * x
        x = scale * (x + self.propagate(edge_index, x=x, edge_weight=edge_weight))
        return self.lin_mu(x), self.lin_logstd(x)

    def message(self, x_j: Tensor, edge_weight: Tensor | None) -> Tensor:
        return x_j if edge_weight is None else edge_weight.to(x_j.dtype).unsqueeze(1) * x_j
