"""DAPGNet's shallow spectral-spatial encoder."""

import torch
from torch import Tensor, nn

from pyg_hsi.errors import InputError


class ShallowEncoder(nn.Module):
    """A pointwise and a depthwise separable convolution, each with batch norm and ReLU.

    Args:
        in_channels: The number of bands.
        out_channels: The width of the features.
        components: If given, the bands are first multiplied by the fixed ``[in_channels,
            components]`` matrix ``basis``, which must be set before the first call.
    """

    basis: Tensor | None

    def __init__(self, in_channels: int, out_channels: int, components: int | None = None) -> None:
        super().__init__()
        unset = torch.full((in_channels, components), torch.nan) if components else None
        self.register_buffer("basis", unset)
        self._basis_checked = False  # once is enough, and makes a GPU's host wait only once
        # No biases: batch norm would cancel them.
        self.lin_in = nn.Linear(components or in_channels, out_channels, bias=False)
        self.norm_in = nn.BatchNorm1d(out_channels)
        self.depthwise = nn.Conv2d(
            out_channels, out_channels, 3, padding=1, groups=out_channels, bias=False
        )
        self.lin_out = nn.Linear(out_channels, out_channels, bias=False)
        self.norm_out = nn.BatchNorm1d(out_channels)

    def forward(self, x: Tensor, index: Tensor) -> Tensor:
        """Encode the patches ``x[index]`` as ``[patches * size * size, out_channels]``."""
        x = self.lin_in(x if self.basis is None else self._components(x, self.basis))
        x = self.norm_in(x.index_select(0, index.flatten())).relu()
        image = self.depthwise(x.unflatten(0, index.shape).permute(0, 3, 1, 2))
        return self.norm_out(self.lin_out(image.permute(0, 2, 3, 1).flatten(0, 2))).relu()

    def _components(self, x: Tensor, basis: Tensor) -> Tensor:
        if not (self._basis_checked or torch.compiler.is_compiling()):
            if basis.isnan().any():
                raise InputError(
                    "components was given, but no basis. Set network.shallow.basis to the "
                    f"{list(basis.shape)} matrix from your input's bands to its components, such "
                    "as a fitted PCA's, or leave components out."
                )
            self._basis_checked = True
        # A noise component is a small difference of large terms, which half precision loses.
        with torch.autocast(x.device.type, enabled=False):
            return x.to(basis.dtype) @ basis
