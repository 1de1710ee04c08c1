"""What the networks that classify square patches have in common."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.data import Data

from pyg_hsi.errors import InputError


class PatchNetwork(nn.Module):
    """A network that gives one row of logits for each square patch."""

    head: nn.Linear

    def forward(self, data: Data | Tensor, index: Tensor | None = None) -> Tensor:
        """Classify patches.

        Args:
            data: A ``Batch`` or ``Data`` whose nodes run through each patch row by row; or
                distinct spectra, ``[pixels, bands]``, so that overlapping patches share work.
            index: With spectra, each patch's pixels among them, ``[patches, size, size]``.

        Returns:
            The logits, ``[patches, num_classes]``.
        """
        return self.head(self.features(*spectra_and_index(data, index)))

    def features(self, x: Tensor, index: Tensor) -> Tensor:
        """What enters the last linear layer, one row for each patch of ``x[index]``."""
        raise NotImplementedError

    def loss(self, data: Data | Tensor, y: Tensor, index: Tensor | None = None) -> Tensor:
        """The objective for :meth:`forward`'s arguments and the class numbers ``y``."""
        return F.cross_entropy(self(data, index), y)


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
