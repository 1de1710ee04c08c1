"""One diffusion layer of DAPGNet."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.nn import MessagePassing
from torch_geometric.typing import OptTensor

from pyg_hsi.nn.conv.edge_biased_attention_conv import EdgeBiasedAttentionConv
from pyg_hsi.nn.shared_rows import Rows, rowwise


class PhysicsGatedConv(EdgeBiasedAttentionConv):
    r"""Edge-biased attention, gated against a prior of each node (DAPGNet, eqs. 13 to 17).

    .. math::
        z = \mathrm{ReLU}(\mathrm{LayerNorm}(\mathrm{attention}(x) + W x)), \quad
        p' = W_p p, \quad g = \sigma(\mathrm{MLP}[z, p']), \quad x' = g z + (1 - g) p'

    Args:
        channels: The width of ``x`` and of the output.
        prior_channels: The width of ``prior``. With 0 there is no gate, and the output is z.
        heads: The number of attention heads.

    Shapes:
        ``x`` is ``[nodes, channels]`` or a pair (sources, targets), and ``prior`` is ``[targets,
        prior_channels]``. Returns ``[targets, channels]``, and on request the attention weights.

    >>> conv = PhysicsGatedConv(16, 8, heads=4)
    >>> conv(torch.randn(3, 16), torch.tensor([[0, 1], [2, 2]]), torch.randn(3, 8)).shape
    torch.Size([3, 16])
    """

    # Explainers need PyG's general propagate, not the one that it compiles for the parent class.
    propagate = MessagePassing.propagate

    def __init__(self, channels: int, prior_channels: int, heads: int = 1):
        super().__init__(channels, channels, heads)
        self.prior_channels = prior_channels
        self.lin_skip = nn.Linear(channels, channels)
        self.norm = nn.LayerNorm(channels)
        if prior_channels:
            self.lin_prior = nn.Linear(prior_channels, channels)
            self.lin_hidden = nn.Linear(2 * channels, channels)
            self.lin_gate = nn.Linear(channels, channels)

    def reset_parameters(self) -> None:
        for module in self.children():
            module.reset_parameters()

    def forward(  # type: ignore[override]
        self,
        x: Rows | tuple[Tensor, Tensor],
        edge_index: Tensor,
        prior: Rows | None,
        edge_weight: OptTensor = None,
        return_attention_weights: bool = False,
    ) -> Tensor | tuple[Tensor, tuple[Tensor, Tensor]]:
        result = super().forward(x, edge_index, edge_weight, return_attention_weights)
        out = result[0] if isinstance(result, tuple) else result
        out = self.norm(
            rowwise(self.lin_skip, x[1] if isinstance(x, tuple) else x).add_(out)
        ).relu_()
        if self.prior_channels:
            out = self._gate(out, prior)
        return (out, result[1]) if isinstance(result, tuple) else out

    def _gate(self, diffused: Tensor, prior: Rows | None) -> Tensor:
        if prior is None:
            raise ValueError("prior is None. Give one, or build the layer with prior_channels=0.")
        weight = self.lin_hidden.weight[:, : self.out_channels]
        hidden = rowwise(self._hidden_of_prior, prior)
        hidden.addmm_(diffused.to(hidden.dtype), weight.T.to(hidden.dtype))
        gate = self.lin_gate(hidden.relu_()).sigmoid_()
        projected = rowwise(self.lin_prior, prior)
        return torch.lerp(projected.to(diffused.dtype), diffused, gate.to(diffused.dtype))

    def _hidden_of_prior(self, prior: Tensor) -> Tensor:
        """The prior's share of the gate's first layer, with ``lin_prior`` folded into it."""
        weight = self.lin_hidden.weight[:, self.out_channels :]
        bias = F.linear(self.lin_prior.bias, weight, self.lin_hidden.bias)
        return F.linear(prior, weight @ self.lin_prior.weight, bias)

    def __repr__(self) -> str:
        name = type(self).__name__
        return f"{name}({self.out_channels}, {self.prior_channels}, heads={self.heads})"
