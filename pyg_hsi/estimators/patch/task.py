"""Labelled patches, as the training loop takes them."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pyg_hsi.data.loader import as_batch
from pyg_hsi.data.patch_grid import TURNS
from pyg_hsi.data.patches import PatchDataset
from pyg_hsi.estimators.training.device import mixed_precision
from pyg_hsi.estimators.training.forward import run_network
from pyg_hsi.estimators.training.loop import Task
from pyg_hsi.nn.models.patch_network import PatchNetwork

_RARE_SHARE = 0.25  # of the mean class size


class PatchTask(Task):
    """A network and its patches. With ``fixed_shapes`` all batches suit one compiled graph."""

    def __init__(
        self,
        network: nn.Module,
        dataset: PatchDataset,
        samples: np.ndarray,
        batch_size: int,
        augment: bool,
        validation: PatchDataset | None = None,
        fixed_shapes: bool = False,
    ) -> None:
        super().__init__()
        self.network, self.dataset, self.validation = network, dataset, validation
        self.batch_size, self.augment, self.fixed_shapes = batch_size, augment, fixed_shapes
        self.samples = samples
        self.uses_every_weight = isinstance(network, PatchNetwork)

    def precision(self, device: torch.device) -> torch.autocast:
        return mixed_precision(device)

    def batch(self, samples: np.ndarray, random: np.ndarray, done: float) -> tuple[Tensor, ...]:
        spectra, index, y = self.dataset.cut(samples, random % TURNS if self.augment else None)
        if self.fixed_shapes:  # however many pixels the patches share
            spectra = F.pad(spectra, (0, 0, 0, index.numel() - len(spectra)))
        return spectra, index, y

    def forward(self, spectra: Tensor, index: Tensor, y: Tensor) -> Tensor:
        if isinstance(self.network, PatchNetwork):
            return self.network.loss(spectra, y, index)
        loss = getattr(self.network, "loss", None)
        if loss is None or isinstance(loss, nn.Module):  # a criterion, such as CrossEntropyLoss
            criterion = F.cross_entropy if loss is None else loss
            return criterion(logits_of(self.network, spectra, index), y)
        return loss(as_batch(F.embedding(index, spectra), y), y)

    def validate(self) -> tuple[Tensor, Tensor] | None:
        if self.validation is None:
            return None
        logits, classes = [], []
        for samples in torch.arange(len(self.validation)).split(self.batch_size):
            spectra, index, y = self.validation.cut(samples.numpy())
            logits.append(logits_of(self.network, spectra, index))
            classes.append(y)
        return torch.cat(logits), torch.cat(classes)


def with_repeats(targets: np.ndarray) -> np.ndarray:
    """The samples of one epoch: all of them, and those of rare classes several times.

    >>> with_repeats(np.array([0] * 23 + [1]))[-5:]
    array([21, 22, 23, 23, 23])
    """
    counts = np.bincount(targets)
    fewest = _RARE_SHARE * counts[counts > 0].mean()
    repeats = np.maximum(fewest // np.maximum(counts, 1), 1).astype(int)
    return np.repeat(np.arange(len(targets)), repeats[targets])


def logits_of(network: nn.Module, spectra: Tensor, index: Tensor) -> Tensor:
    """Call any network on patches. A user's gets a ``Batch``, whose ``y`` tells it nothing."""
    if isinstance(network, PatchNetwork):
        return network(spectra, index)
    patches = as_batch(F.embedding(index, spectra), index.new_full((len(index),), -1))
    return run_network(network, patches)
