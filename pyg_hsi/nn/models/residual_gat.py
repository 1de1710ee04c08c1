"""JSRL's pixel network."""

import torch
from torch import Tensor
from torch_geometric.nn import Linear

from pyg_hsi.nn.conv.residual_gat_conv import ResidualGATConv


class ResidualGAT(torch.nn.Module):
    """A projection, a stack of ``ResidualGATConv`` layers and a linear head, per node.

    Args:
        in_channels: The width of the input, or -1 to take it from the first call.
        hidden_channels: The width of every attention layer.
        out_channels: The number of logits per node.
        num_layers: The number of attention layers.
        heads: The number of heads in each.

    >>> model = ResidualGAT(5, 16, out_channels=3)
    >>> model(torch.randn(4, 5), torch.tensor([[0, 1], [1, 0]])).shape
    torch.Size([4, 3])
    """

    def __init__(
        self,
        in_channels: int,
        hidden_channels: int,
        out_channels: int,
        num_layers: int = 3,
        heads: int = 4,
    ) -> None:
        super().__init__()
        self.lin_in = Linear(in_channels, hidden_channels)
        self.convs = torch.nn.ModuleList(
            ResidualGATConv(hidden_channels, heads) for _ in range(num_layers)
        )
        self.lin_out = Linear(hidden_channels, out_channels)

    def reset_parameters(self) -> None:
        """Draw all weights anew."""
        for module in (self.lin_in, *self.convs, self.lin_out):
            module.reset_parameters()

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        """Map ``x``, ``[nodes, in_channels]``, along ``edge_index`` to ``out_channels`` logits."""
        x = self.lin_in(x)
        for conv in self.convs:
            x = conv(x, edge_index)
        return self.lin_out(x)
