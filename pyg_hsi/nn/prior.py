"""DAPGNet's multiscale spectral prior."""

import torch
from torch import Tensor, nn
from torch_geometric.nn.inits import reset

# Values of a spectrum convolved at a time on a CPU. Their responses are 72 times as many.
_CPU_CHUNK = 2**15


class SpectralPriorEncoder(nn.Module):
    """Describe each spectrum by its local shapes at three scales (DAPGNet, eq. 2).

    Three branches convolve the ordered bands with kernels of 3, 5 and 7, and are averaged over
    the bands. The result is projected twice, with and without an attention over its components.

    Args:
        out_channels: The width of the prior.
        width: The channels of each branch's first convolution; its second has twice as many.

    >>> SpectralPriorEncoder(64)(torch.randn(5, 200)).shape
    torch.Size([5, 64])
    """

    def __init__(self, out_channels: int = 64, width: int = 8) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(1, width, (1, kernel), padding=(0, kernel // 2)),
                nn.ReLU(),
                nn.Conv2d(width, 2 * width, (1, 3), padding=(0, 1)),
                nn.ReLU(),
            )
            for kernel in (3, 5, 7)
        )
        self.attention = nn.Sequential(
            nn.Linear(6 * width, 2 * width), nn.ReLU(), nn.Linear(2 * width, 6 * width)
        )
        self.lin_weighted = nn.Linear(6 * width, out_channels)
        self.lin_direct = nn.Linear(6 * width, out_channels)

    def reset_parameters(self) -> None:
        """Draw all weights anew."""
        for module in self.children():
            reset(module)

    def forward(self, x: Tensor) -> Tensor:
        """Encode ``[spectra, bands]``, for any number of bands, as ``[spectra, out_channels]``."""
        chunked = x.is_cpu and not torch.compiler.is_compiling()
        chunks = x.split(max(1, _CPU_CHUNK // x.size(1))) if chunked else [x]
        pooled = torch.cat([self._pool(chunk) for chunk in chunks])
        weighted = pooled * self.attention(pooled).sigmoid()
        return self.lin_weighted(weighted) + self.lin_direct(pooled)

    def smoothness(self, x: Tensor) -> Tensor:
        """Eq. 21: the responses' squared second differences, averaged over the spectra ``x``."""
        responses = torch.cat(self._respond(x), dim=-1).to(
            torch.promote_types(x.dtype, torch.float32)
        )
        return responses.diff(n=2, dim=1).square().sum() / len(x)

    def _respond(self, x: Tensor) -> list[Tensor]:
        """Each branch's ``[spectra, bands, channels]``.

        The spectra pass as the rows of one channels-last image, which is far quicker to convolve
        than as many short signals.
        """
        image = x.contiguous()[None, :, :, None].permute(0, 3, 1, 2)
        return [branch(image).permute(0, 2, 3, 1).squeeze(0) for branch in self.branches]

    def _pool(self, x: Tensor) -> Tensor:
        wide = torch.promote_types(x.dtype, torch.float32)  # for sums that would overflow float16
        sums = torch.cat([u.sum(dim=1, dtype=wide) for u in self._respond(x)], dim=-1)
        return (sums / x.size(1)).to(x.dtype)
