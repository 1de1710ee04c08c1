"""SSFTT: convolutions, a few learned tokens and a transformer on a patch."""

import torch
from torch import Tensor, nn

from pyg_hsi.nn.models.patch_network import PatchNetwork

_WIDTH = 64


class SSFTT(PatchNetwork):
    """The transformer baseline of Sun et al., "Spectral-Spatial Feature Tokenization Transformer
    for Hyperspectral Image Classification" (IEEE TGRS 60, 2022).

    Args:
        in_channels: The number of components.
        num_classes: The number of logits.
        num_tokens: How many tokens sum up a patch, whose side is 5 or more.
        dropout: The share of the tokens' and the transformer's units dropped in training.

    Example:
        >>> SSFTT(30, 16)(torch.rand(338, 30), torch.arange(338).view(2, 13, 13)).shape
        torch.Size([2, 16])
    """

    def __init__(
        self, in_channels: int, num_classes: int, num_tokens: int = 4, dropout: float = 0.1
    ) -> None:
        super().__init__()
        span = min(3, in_channels)
        self.conv3d = nn.Sequential(nn.Conv3d(1, 8, (span, 3, 3)), nn.BatchNorm3d(8), nn.ReLU())
        self.conv2d = nn.Sequential(
            nn.Conv2d(8 * (in_channels - span + 1), _WIDTH, 3), nn.BatchNorm2d(_WIDTH), nn.ReLU()
        )
        self.lin_score = nn.Linear(_WIDTH, num_tokens, bias=False)
        self.lin_value = nn.Linear(_WIDTH, _WIDTH, bias=False)
        self.class_token = nn.Parameter(torch.empty(1, 1, _WIDTH))
        self.position = nn.Parameter(torch.empty(1 + num_tokens, _WIDTH))
        self.dropout = nn.Dropout(dropout)
        self.transformer = nn.TransformerEncoderLayer(
            _WIDTH, 8, 8, dropout, "gelu", batch_first=True, norm_first=True
        )
        self.head = nn.Linear(_WIDTH, num_classes)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw all weights anew."""
        super().reset_parameters()
        nn.init.zeros_(self.class_token)
        nn.init.normal_(self.position, std=0.02)
        nn.init.xavier_uniform_(self.transformer.self_attn.in_proj_weight)
        nn.init.zeros_(self.transformer.self_attn.in_proj_bias)

    def features(self, x: Tensor, index: Tensor) -> Tensor:
        """What enters the last linear layer, one row for each patch of ``x[index]``."""
        volumes = self.conv3d(x[index].permute(0, 3, 1, 2).unsqueeze(1))
        pixels = self.conv2d(volumes.flatten(1, 2)).flatten(2).mT
        tokens = self.lin_score(pixels).softmax(dim=1).mT @ self.lin_value(pixels)
        tokens = torch.cat([self.class_token.expand(len(tokens), -1, -1), tokens], dim=1)
        return self.transformer(self.dropout(tokens + self.position))[:, 0]
