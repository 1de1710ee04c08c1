"""HybridSN: 3-D and then 2-D convolutions on a patch."""

import torch
from torch import Tensor, nn

from pyg_hsi.nn.models.patch_network import PatchNetwork


class HybridSN(PatchNetwork):
    """The convolutional baseline of Roy et al., "HybridSN" (IEEE GRSL 17(2), 2020).

    Args:
        in_channels: The number of components. With fewer than 13, the 3-D kernels are shorter.
        num_classes: The number of logits.
        patch_size: The side of a patch, 9 or more.
        dropout: The share of each hidden layer's units that is dropped in training.

    Example:
        >>> sum(weight.numel() for weight in HybridSN(30, 16).parameters())
        5122176
    """

    def __init__(
        self, in_channels: int, num_classes: int, patch_size: int = 25, dropout: float = 0.4
    ) -> None:
        super().__init__()
        self.conv3d, depth = nn.Sequential(), in_channels
        for inputs, outputs, span in (1, 8, 7), (8, 16, 5), (16, 32, 3):
            span = min(span, depth)
            self.conv3d.extend([nn.Conv3d(inputs, outputs, (span, 3, 3)), nn.ReLU()])
            depth -= span - 1
        self.conv2d = nn.Sequential(nn.Conv2d(32 * depth, 64, 3), nn.ReLU())
        self.mlp = nn.Sequential()
        for inputs, outputs in (64 * (patch_size - 8) ** 2, 256), (256, 128):
            self.mlp.extend([nn.Linear(inputs, outputs), nn.ReLU(), nn.Dropout(dropout)])
        self.head = nn.Linear(128, num_classes)
        self.conv3d.to(memory_format=torch.channels_last_3d)
        self.conv2d.to(memory_format=torch.channels_last)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw new weights as Keras, which the authors used, does."""
        for module in self.modules():
            if isinstance(module, nn.Conv3d | nn.Conv2d | nn.Linear):
                nn.init.xavier_uniform_(module.weight)
                nn.init.zeros_(module.bias)  # type: ignore[arg-type]

    def features(self, x: Tensor, index: Tensor) -> Tensor:
        """What enters the last linear layer, one row for each patch of ``x[index]``."""
        cubes = x[index].permute(0, 3, 1, 2).unsqueeze(1)
        volumes = self.conv3d(cubes)
        maps = self.conv2d(volumes.flatten(1, 2))
        return self.mlp(maps.flatten(1))
