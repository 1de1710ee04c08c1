"""One diffusion layer of DAPGNet."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch_geometric.typing import OptTensor, Size

from pyg_hsi.errors import InputError
from pyg_hsi.nn.conv.base import OptPair
from pyg_hsi.nn.conv.edge_biased_attention_conv import EdgeBiasedAttentionConv


class PhysicsGatedConv(EdgeBiasedAttentionConv):
    r"""Edge-biased attention, gated against a prior of each node (DAPGNet, eqs. 13 to 17).

    .. math::
        z = \mathrm{ReLU}(\mathrm{LayerNorm}(\mathrm{attention}(x) + W x)), \quad
        p' = W_p p, \quad g = \sigma(\mathrm{MLP}[z, p']), \quad x' = g z + (1 - g) p'

    Args:
        channels: The width of ``x`` and of the output.
        prior_channels: The width of ``prior``. With 0 there is no gate, and the output is z.
        heads: The number of attention heads.
        dropout: The share of the attention weights that training drops.
        edge_dim: The width of ``edge_attr``.
        **kwargs: Those of ``MessagePassing``, such as ``flow``.

    >>> conv = PhysicsGatedConv(16, 8, heads=4)
    >>> conv(torch.randn(3, 16), torch.tensor([[0, 1], [2, 2]]), torch.randn(3, 8)).shape
    torch.Size([3, 16])
    """

    def __init__(
        self,
        channels: int,
        prior_channels: int,
        heads: int = 1,
        dropout: float = 0.0,
        edge_dim: int | None = None,
        **kwargs: object,
    ) -> None:
        super().__init__(channels, channels, heads, dropout, edge_dim, **kwargs)
        self.prior_channels = prior_channels
        self.lin_skip = nn.Linear(channels, channels)
        self.norm = nn.LayerNorm(channels)
        if prior_channels:
            self.lin_prior = nn.Linear(prior_channels, channels)
            self.lin_hidden = nn.Linear(2 * channels, channels)
            self.lin_gate = nn.Linear(channels, channels)

    def forward(  # type: ignore[override]
        self,
        x: Tensor | OptPair,
        edge_index: Tensor,
        prior: Tensor | None,
        edge_weight: OptTensor = None,
        return_attention_weights: bool = False,
        edge_attr: OptTensor = None,
        size: Size = None,
    ) -> Tensor | tuple[Tensor, tuple[Tensor, Tensor]]:
        """Diffuse ``x``, and mix the result with ``prior``.

        ``prior`` is ``[targets, prior_channels]``, or None without a gate. The other arguments and
        the result are those of :meth:`EdgeBiasedAttentionConv.forward`.
        """
        _, targets = self._sides(x, size, self.out_channels)
        result = super().forward(
            x, edge_index, edge_weight, return_attention_weights, edge_attr, size
        )
        attended = result[0] if isinstance(result, tuple) else result  # eqs. 14 and 15
        out = self.norm(attended + self.lin_skip(targets)).relu()
        if self.prior_channels:
            if prior is None or prior.shape != (targets.size(0), self.prior_channels):
                raise InputError(
                    f"prior is {prior if prior is None else list(prior.shape)}. Give one of shape "
                    f"{[len(targets), self.prior_channels]}, or use prior_channels=0."
                )
            projected = self.lin_prior(prior).to(out.dtype)  # eq. 16
            hidden = self.lin_hidden(torch.cat([out, projected], dim=-1)).relu()
            gate = self.lin_gate(hidden).sigmoid().to(out.dtype)  # eq. 17
            out = torch.lerp(projected, out, gate)  # eq. 13
        return (out, result[1]) if isinstance(result, tuple) else out

    def __repr__(self) -> str:
        name = type(self).__name__
        return f"{name}({self.out_channels}, {self.prior_channels}, heads={self.heads})"
