"""What the networks that classify square patches have in common."""

import math

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from pyg_hsi.errors import InputError


class PatchNetwork(nn.Module):
    """A network that gives one row of logits for each square patch.

    It takes either a ``Batch`` (or one ``Data``) whose nodes run through each patch row by row,
    or distinct ``[pixels, bands]`` spectra with an ``index`` of ``[patches, size, size]`` into
    them. The second form lets overlapping patches share the work on their common pixels.
    """

    head: nn.Linear

    def forward(self, data: Data | Tensor, index: Tensor | None = None) -> Tensor:
        return self.head(self.features(*spectra_and_index(data, index)))

    def features(self, x: Tensor, index: Tensor) -> Tensor:
        """What enters the last linear layer, one row per patch."""
        raise NotImplementedError

    def loss(self, data: Data | Tensor, y: Tensor, index: Tensor | None = None) -> Tensor:
        """The paper's objective for the class numbers ``y``."""
        raise NotImplementedError


def spectra_and_index(data: Data | Tensor, index: Tensor | None) -> tuple[Tensor, Tensor]:
    """Either form of a :class:`PatchNetwork`'s input, as spectra and an index into them."""
    x = data if isinstance(data, Tensor) else data.x
    if index is not None:
        return x, index
    patches = getattr(data, "num_graphs", 1)
    size = math.isqrt(len(x) // patches)
    if x.dim() != 2 or patches * size * size != len(x):
        raise InputError(
            f"x has the shape {list(x.shape)} for {patches} patch(es). Give [nodes, bands] for "
            "square patches of one size, as PatchDataset does."
        )
    return x, torch.arange(len(x), device=x.device).view(patches, size, size)
