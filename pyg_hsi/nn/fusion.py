"""DAPGNet's fusion of the states at every depth."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pyg_hsi.nn.shared_rows import Rows, gathered, rowwise


class CrossLayerFusion(nn.Module):
    """An MLP of a node's states, plus their mean weighted by depth and node (DAPGNet, eq. 18).

    Shapes: ``num_states`` tensors of ``[nodes, channels]`` to one.

    >>> CrossLayerFusion(16, num_states=3)([torch.randn(5, 16)] * 3).shape
    torch.Size([5, 16])
    """

    def __init__(self, channels: int, num_states: int) -> None:
        super().__init__()
        self.channels = channels
        self.lin_states = nn.Linear(num_states * channels, channels)
        self.lin_out = nn.Linear(channels, channels)
        self.lin_score = nn.Linear(channels, 1, bias=False)  # the softmax would cancel a bias
        self.depth_bias = nn.Parameter(torch.zeros(num_states, 1))

    def forward(self, states: Sequence[Rows]) -> Tensor:
        hidden = rowwise(self._project_first, states[0])
        plain = [gathered(state) for state in states]
        for state, weight in zip(plain[1:], self.lin_states.weight.split(self.channels, 1)[1:]):
            hidden.addmm_(state.to(hidden.dtype), weight.T.to(hidden.dtype))
        fused = self.lin_out(hidden.relu_())

        scores = torch.stack([state @ self.lin_score.weight[0] for state in plain])
        for share, state in zip((scores + self.depth_bias).softmax(dim=0), plain):
            fused.addcmul_(share[:, None], state)
        return fused

    def _project_first(self, x: Tensor) -> Tensor:
        return F.linear(x, self.lin_states.weight[:, : self.channels], self.lin_states.bias)
