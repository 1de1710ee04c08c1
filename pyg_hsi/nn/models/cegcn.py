"""CEGCN: convolutions on pixels beside graph convolutions on superpixels."""

from __future__ import annotations

from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.autograd.function import BackwardCFunction
from torch.nn.grad import conv2d_weight
from torch_geometric.nn import BatchNorm, MessagePassing
from torch_geometric.nn.inits import reset
from torch_geometric.utils import add_self_loops, softmax

from pyg_hsi.nn.pool import pool_pixels, unpool_pixels

_norm = partial(BatchNorm, allow_single_element=True)  # a small tile is one superpixel


class CEGCN(nn.Module):
    """The baseline of Liu et al., "CNN-Enhanced Graph Convolutional Network With Pixel- and
    Superpixel-Level Feature Fusion" (IEEE TGRS 59(10), 2021), with no dense matrix.

    Args:
        in_channels: The number of bands, which should be standardised.
        num_classes: The number of logits.

    Example:
        >>> segments, edges = torch.tensor([[0, 0, 1], [0, -1, 1]]), torch.tensor([[0, 1], [1, 0]])
        >>> CEGCN(8, 3)(torch.randn(5, 8), edges, segments).shape
        torch.Size([5, 3])
    """

    def __init__(self, in_channels: int, num_classes: int) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            PointwiseConv(in_channels, 128), _norm(128), PointwiseConv(128, 128)
        )
        self.pixel_convs = nn.ModuleList([SeparableConv(128, 128), SeparableConv(128, 64)])
        self.graph_convs = nn.ModuleList([SimilarityConv(128, 128), SimilarityConv(128, 64)])
        # One layer on both branches, in two parts so that no pixel holds its superpixel's features.
        self.pixel_head = nn.Linear(64, num_classes)
        self.graph_head = nn.Linear(64, num_classes, bias=False)

    def reset_parameters(self) -> None:
        """Draw all weights anew."""
        for module in self.children():
            reset(module)

    def forward(self, x: Tensor, edge_index: Tensor, segments: Tensor) -> Tensor:
        """Classify a scene's pixels.

        Args:
            x: The spectra of the valid pixels in row order, ``[pixels, in_channels]``.
            edge_index: The edges between superpixels, without self-loops.
            segments: Each pixel's superpixel, ``[height, width]``, and -1 at invalid pixels.

        Returns:
            The logits, ``[pixels, num_classes]``.
        """
        valid = segments >= 0
        assignment = segments[valid]
        pixels = self.encoder(x)
        nodes = pool_pixels(pixels, assignment)
        for pixel_conv, graph_conv in zip(self.pixel_convs, self.graph_convs):
            pixels, nodes = pixel_conv(pixels, valid), graph_conv(nodes, edge_index)
        return self.pixel_head(pixels) + unpool_pixels(self.graph_head(nodes), assignment)


class PointwiseConv(nn.Conv2d):
    """A 1 x 1 convolution and a leaky ReLU on ``[pixels, channels]``: faster than ``Linear``."""

    def __init__(self, in_channels: int, out_channels: int, bias: bool = True) -> None:
        super().__init__(in_channels, out_channels, 1, bias=bias)

    def forward(self, x: Tensor) -> Tensor:
        return _as_rows(F.leaky_relu_(super().forward(_as_image(x, 1))))


class SeparableConv(nn.Module):
    """A pointwise and then a 5 x 5 depthwise convolution, to which invalid pixels add nothing."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.norm = _norm(in_channels)
        self.pointwise = PointwiseConv(in_channels, out_channels, bias=False)
        self.depthwise = nn.Conv2d(out_channels, out_channels, 5, padding=2, groups=out_channels)

    def forward(self, x: Tensor, valid: Tensor) -> Tensor:
        x = self.pointwise(self.norm(x))
        if len(x) == valid.numel():
            return self._convolve(x, len(valid))
        rows = x.new_zeros(valid.numel(), x.size(1)).index_put_((valid.flatten(),), x)
        return self._convolve(rows, len(valid))[valid.flatten()]

    def _convolve(self, rows: Tensor, height: int) -> Tensor:
        weight, bias = (one.to(rows.dtype) for one in self.depthwise.parameters())  # in autocast
        return _as_rows(F.leaky_relu_(_Depthwise.apply(_as_image(rows, height), weight, bias)))


class _Depthwise(torch.autograd.Function):
    """A 5 x 5 depthwise convolution whose weight gets its gradient in two parts.

    On a CPU, torch is ten times as slow at that gradient for kernels over 3 columns wide.
    """

    @staticmethod
    def forward(ctx: BackwardCFunction, image: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(image, weight)
        return F.conv2d(image, weight, bias, padding=2, groups=len(weight))

    @staticmethod
    def backward(ctx: BackwardCFunction, grad: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        image, weight = ctx.saved_tensors  # type: ignore[misc]
        channels = len(weight)
        part = partial(conv2d_weight, grad_output=grad, padding=(2, 0), groups=channels)
        left = part(F.pad(image, (2, 0)), (channels, 1, 5, 3))
        right = part(F.pad(image, (-1, 2)), (channels, 1, 5, 2))
        grad_image = F.conv2d(grad, weight.flip(2, 3), padding=2, groups=channels)
        return grad_image, torch.cat([left, right], dim=3), grad.sum(dim=(0, 2, 3))


class SimilarityConv(MessagePassing):
    """A mean over each node and its neighbours, weighted by a softmax of sigmoid dot products."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__(aggr="sum")
        self.norm = _norm(in_channels)
        self.lin_key = nn.Linear(in_channels, 256)
        self.lin_value = nn.Linear(in_channels, out_channels)

    def reset_parameters(self) -> None:
        for module in self.children():
            reset(module)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        x = self.norm(x)
        edge_index, _ = add_self_loops(edge_index, num_nodes=len(x))
        return F.leaky_relu(self.propagate(edge_index, key=self.lin_key(x), x=self.lin_value(x)))

    def message(self, key_i: Tensor, key_j: Tensor, x_j: Tensor, index: Tensor) -> Tensor:
        alpha = softmax((key_i * key_j).sum(dim=1).sigmoid(), index)
        return alpha.unsqueeze(1) * x_j


def _as_image(rows: Tensor, height: int) -> Tensor:
    """``[pixels, channels]`` as ``[1, channels, height, width]``, with no copy."""
    return rows.reshape(1, height, -1, rows.size(1)).permute(0, 3, 1, 2)


def _as_rows(image: Tensor) -> Tensor:
    return image.permute(0, 2, 3, 1).flatten(0, 2)
