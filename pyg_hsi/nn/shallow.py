"""DAPGNet's shallow spectral-spatial encoder."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pyg_hsi.nn.shared_rows import Rows, SharedRows

_MOST_NODES = 2**21 - 1  # three numbers up to this fit in one 64-bit key
_WORTHWHILE_SHARING = 4


class ShallowEncoder(nn.Module):
    """A pointwise and a depthwise separable convolution, each with batch norm and ReLU.

    Args:
        in_channels: The number of bands.
        out_channels: The width of the features.
        components: If given, the bands are first multiplied by the fixed ``[in_channels,
            components]`` matrix ``basis``, which starts as the first columns of the identity.

    Shapes:
        ``[pixels, in_channels]`` spectra and a ``[patches, size, size]`` index into them, to
        ``[patches * size * size, out_channels]``.
    """

    basis: Tensor | None

    def __init__(self, in_channels: int, out_channels: int, components: int | None = None) -> None:
        super().__init__()
        self.register_buffer("basis", torch.eye(in_channels, components) if components else None)
        # No biases: batch norm would cancel them.
        self.lin_in = nn.Linear(components or in_channels, out_channels, bias=False)
        self.norm_in = nn.BatchNorm1d(out_channels)
        self.depthwise = nn.Conv2d(
            out_channels, out_channels, 3, padding=1, groups=out_channels, bias=False
        )
        self.lin_out = nn.Linear(out_channels, out_channels, bias=False)
        self.norm_out = nn.BatchNorm1d(out_channels)

    def forward(self, x: Tensor, index: Tensor) -> Rows:
        x = self.lin_in(x if self.basis is None else x @ self.basis)
        if not self.training and _WORTHWHILE_SHARING * len(x) <= index.numel() <= _MOST_NODES:
            # In overlapping patches a pixel has 9 neighbourhoods: inside, on a side, in a corner.
            neighbours, of_node = _distinct_neighbourhoods(index)
            if _WORTHWHILE_SHARING * len(neighbours) <= index.numel():
                return SharedRows(self._finish(self._convolve_distinct(x, neighbours)), of_node)
        x = self.norm_in(x.index_select(0, index.flatten())).relu_()
        image = x.unflatten(0, index.shape).permute(0, 3, 1, 2)
        return self._finish(self.depthwise(image).permute(0, 2, 3, 1).flatten(0, 2))

    def _convolve_distinct(self, x: Tensor, neighbours: Tensor) -> Tensor:
        padded = F.pad(self.norm_in(x).relu_(), (0, 0, 1, 0))
        out = x.new_zeros(len(neighbours), x.size(1))
        for rows, weight in zip(neighbours.T, self.depthwise.weight.flatten(1).T.contiguous()):
            out.addcmul_(padded.index_select(0, rows), weight)
        return out

    def _finish(self, x: Tensor) -> Tensor:
        return self.norm_out(self.lin_out(x)).relu_()


def _distinct_neighbourhoods(index: Tensor) -> tuple[Tensor, Tensor]:
    """The distinct 3 x 3 neighbourhoods in the patches, and which one each node has.

    A neighbourhood is 9 pixel numbers, counted from 1; 0 lies outside the patch.
    """
    triples, of_node = _distinct_triples(index + 1)
    columns, of_node = _distinct_triples(of_node.mT + 1)
    return F.pad(triples, (0, 0, 1, 0))[columns].flatten(1), of_node.mT.flatten()


def _distinct_triples(numbers: Tensor) -> tuple[Tensor, Tensor]:
    """The distinct (before, own, after) along the last axis, and which one each place has."""
    padded = F.pad(numbers, (1, 1))
    keys = padded[..., :-2] << 42 | numbers << 21 | padded[..., 2:]
    keys, of_place = keys.unique(return_inverse=True)
    return torch.stack([keys >> 42, keys >> 21, keys], dim=1) & _MOST_NODES, of_place
