"""DAPGNet's fusion of the states at every depth."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch_geometric.nn.inits import reset


class CrossLayerFusion(nn.Module):
    """An MLP of a node's states, plus their mean weighted by depth and node (DAPGNet, eq. 18).

    Args:
        channels: The width of each state and of the output.
        num_states: The number of states: the first one, and one for each layer.

    >>> CrossLayerFusion(16, num_states=3)([torch.randn(5, 16)] * 3).shape
    torch.Size([5, 16])
    """

    def __init__(self, channels: int, num_states: int) -> None:
        super().__init__()
        self.lin_states = nn.Linear(num_states * channels, channels)
        self.lin_out = nn.Linear(channels, channels)
        self.lin_score = nn.Linear(channels, 1, bias=False)  # the softmax would cancel a bias
        self.depth_bias = nn.Parameter(torch.zeros(num_states, 1))

    def reset_parameters(self) -> None:
        """Draw all weights anew."""
        for module in self.children():
            reset(module)
        nn.init.zeros_(self.depth_bias)

    def forward(self, states: Sequence[Tensor]) -> Tensor:
        """Fuse ``num_states`` tensors of ``[nodes, channels]`` into one of that shape."""
        fused = self.lin_out(self.lin_states(torch.cat(list(states), dim=-1)).relu())
        scores = torch.stack([self.lin_score(state).squeeze(-1) for state in states])
        for share, state in zip((scores + self.depth_bias).softmax(dim=0), states, strict=True):
            fused = fused.addcmul(share[:, None], state)
        return fused
