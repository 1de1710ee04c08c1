"""CEGCN with the dense matrices of its paper (Liu et al., IEEE TGRS 59(10), 2021).

``assignment`` is [pixels, superpixels] and ``adjacency`` [superpixels, superpixels].
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def pointwise(inputs: int, outputs: int, bias: bool = True) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, 1, bias=bias)
    return nn.Sequential(nn.BatchNorm2d(inputs), conv, nn.LeakyReLU())


def separable(inputs: int, outputs: int) -> nn.Sequential:
    depthwise = nn.Conv2d(outputs, outputs, 5, padding=2, groups=outputs)
    return nn.Sequential(*pointwise(inputs, outputs, bias=False), depthwise, nn.LeakyReLU())


class DenseGraphLayer(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(inputs)
        self.lin_key, self.lin_value = nn.Linear(inputs, 256), nn.Linear(inputs, outputs)

    def forward(self, x: Tensor, adjacency: Tensor) -> Tensor:
        x = self.norm(x)
        key = self.lin_key(x)
        scores = (key @ key.T).sigmoid().masked_fill(adjacency == 0, -torch.inf)
        return F.leaky_relu(scores.softmax(dim=1) @ self.lin_value(x))


class PlainCEGCN(nn.Module):
    def __init__(self, bands: int, classes: int, segments: Tensor, edge_index: Tensor) -> None:
        super().__init__()
        self.encoder = nn.Sequential(*pointwise(bands, 128), *pointwise(128, 128))
        self.pixel_convs = nn.Sequential(separable(128, 128), separable(128, 64))
        self.graph_convs = nn.ModuleList([DenseGraphLayer(128, 128), DenseGraphLayer(128, 64)])
        self.head = nn.Linear(128, classes)
        self.assignment = torch.eye(int(segments.max()) + 1)[segments.flatten()]
        self.means = (self.assignment / self.assignment.sum(dim=0)).T
        self.adjacency = torch.eye(len(self.means))
        self.adjacency[edge_index[1], edge_index[0]] = 1

    def forward(self, cube: Tensor) -> Tensor:
        """The logits, ``[pixels, classes]``, of a ``[height, width, bands]`` cube."""
        image = self.encoder(cube.permute(2, 0, 1).unsqueeze(0))
        nodes = self.means @ image[0].flatten(1).T
        for layer in self.graph_convs:
            nodes = layer(nodes, self.adjacency)
        pixels = self.pixel_convs(image)[0].flatten(1).T
        return self.head(torch.cat([self.assignment @ nodes, pixels], dim=1))
