"""What the networks that classify square patches have in common."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.nn.inits import reset

from pyg_hsi.errors import InputError


class PatchNetwork(nn.Module):
    """A network that gives one row of logits for each square patch."""

    head: nn.Linear

    def reset_parameters(self) -> None:
        """Draw all weights anew."""
        for module in self.children():
            reset(module)

    def forward(
        self,
        data: Data | Tensor,
        index: Tensor | None = None,
        batch: Tensor | None = None,
        batch_size: int | None = None,
    ) -> Tensor:
        """Classify patches.

        Args:
            data: A ``Batch`` or ``Data`` whose nodes run through each patch row by row, or its
                ``x``; or distinct spectra, ``[pixels, bands]``, so that patches share work.
            index: With distinct spectra, each patch's pixels among them, ``[patches, size, size]``.
                With ``x``, PyG's ``Explainer`` passes ``edge_index`` here, which is not read.
            batch: With the ``x`` of several patches, each node's patch.
            batch_size: The number of those patches, which ``torch.export`` cannot read off
                ``batch``.

        Returns:
            The logits, ``[patches, num_classes]``.
        """
        if batch is not None and batch_size is None:
            batch_size = int(batch.max()) + 1
        return self.head(self.features(*spectra_and_index(data, index, batch_size)))

    def features(self, x: Tensor, index: Tensor) -> Tensor:
        """What enters the last linear layer, one row for each patch of ``x[index]``."""
        raise NotImplementedError

    def loss(self, data: Data | Tensor, y: Tensor, index: Tensor | None = None) -> Tensor:
        """The objective for :meth:`forward`'s arguments and the class numbers ``y``."""
        return F.cross_entropy(self(data, index), y)


def spectra_and_index(
    data: Data | Tensor, index: Tensor | None, patches: int | None = None
) -> tuple[Tensor, Tensor]:
    """Any form of a :class:`PatchNetwork`'s input, as spectra and an index into them."""
    x = data if isinstance(data, Tensor) else data.x
    if index is not None and index.dim() == 3:
        return x, index
    patches = patches or getattr(data, "num_graphs", 1)
    size = math.isqrt(len(x) // patches)
    if x.dim() != 2 or patches * size * size != len(x):
        raise InputError(
            f"x has the shape {list(x.shape)} for {patches} patch(es). Give [nodes, bands] for "
            "square patches of one size, as PatchDataset does."
        )
    if index is not None and (index.dim() != 2 or len(index) != 2):
        raise InputError(f"index has the shape {list(index.shape)}. Give [patches, size, size].")
    return x, torch.arange(len(x), device=x.device).view(patches, size, size)


def rename_graph(_: nn.Module, state: dict[str, Tensor], prefix: str, *__: object) -> None:
    """Let weights load that version 0.1.0 stored under ``graph``."""
    for key in [key for key in state if key.startswith(f"{prefix}graph.")]:
        state[f"{prefix}learned_{key.removeprefix(prefix)}"] = state.pop(key)
