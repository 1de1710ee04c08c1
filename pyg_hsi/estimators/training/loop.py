"""The training loop of the patch networks."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from pyg_hsi.data.loader import as_batch
from pyg_hsi.data.patch_grid import TURNS
from pyg_hsi.data.patches import PatchDataset
from pyg_hsi.errors import InputError
from pyg_hsi.estimators.training.checkpoint import Checkpoint
from pyg_hsi.estimators.training.device import mixed_precision, seeded
from pyg_hsi.estimators.training.parallel import ranks
from pyg_hsi.nn.models.patch_network import PatchNetwork
from pyg_hsi.progress import track

Schedule = Literal["cosine", "step", "constant"]

_STEPS_BETWEEN_CHECKS = 10  # a look at the loss makes the host wait for the device
_WARM_UP_SHARE = 0.1
_RARE_SHARE = 0.25  # of the mean class size


@dataclass(frozen=True)
class Recipe:
    """How to train. Every random choice follows from ``seed`` and the number of the step."""

    steps: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    schedule: Schedule
    augment: bool
    seed: int
    compile: bool = False

    def rate(self, step: int, epoch: int) -> float:
        """The learning rate at ``step``, which lies in ``epoch``."""
        if self.schedule == "cosine":
            done = (step + 0.5) / self.steps
            factor = min(done / _WARM_UP_SHARE, 1) * math.cos(done * math.pi / 2) ** 2
            return self.learning_rate * factor
        return self.learning_rate * 0.7 ** (epoch // 10 if self.schedule == "step" else 0)


def epoch_samples(targets: np.ndarray) -> np.ndarray:
    """The samples of one epoch: all of them, and those of rare classes several times.

    >>> epoch_samples(np.array([0] * 23 + [1]))[-5:]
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
    return network(as_batch(F.embedding(index, spectra), index.new_full((len(index),), -1)))


class Objective(nn.Module):
    """A network's loss as a ``forward``, which is what DDP and ``torch.compile`` wrap."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, spectra: Tensor, index: Tensor, y: Tensor) -> Tensor:
        if isinstance(self.network, PatchNetwork):
            return self.network.loss(spectra, y, index)
        loss = getattr(self.network, "loss", None)
        if loss is None or isinstance(loss, nn.Module):  # a criterion, such as CrossEntropyLoss
            criterion = F.cross_entropy if loss is None else loss
            return criterion(logits_of(self.network, spectra, index), y)
        return loss(as_batch(F.embedding(index, spectra), y), y)


class Trainer:
    """Train ``network`` in place with AdamW. Inside ``share_work`` the ranks share every batch."""

    def __init__(self, network: nn.Module, dataset: PatchDataset, recipe: Recipe) -> None:
        self.network, self.dataset, self.recipe = network, dataset, recipe
        self.device = torch.device(dataset.device)
        self.rank, self.size = ranks()
        if recipe.batch_size < self.size:
            raise InputError(
                f"{self.size} processes cannot share batches of {recipe.batch_size}. "
                "Raise batch_size."
            )
        self.samples = epoch_samples(dataset.targets)
        self._shuffled = lru_cache(maxsize=1)(self._shuffle)
        trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
        self.optimizer = torch.optim.AdamW(trained, weight_decay=recipe.weight_decay, fused=True)
        objective: nn.Module = Objective(network)
        if self.size > 1:
            unknown = not isinstance(network, PatchNetwork)
            objective = DistributedDataParallel(objective, find_unused_parameters=unknown)
        self.objective = torch.compile(objective) if recipe.compile else objective

    def run(self, checkpoint: Checkpoint | None = None) -> None:
        """Take all the steps, or those that the checkpoint has left."""
        first = 0 if checkpoint is None else checkpoint.resume(self.network, self.optimizer)
        self.network.train()
        losses = torch.zeros((), device=self.device)
        for step in track(range(first, self.recipe.steps), "Training"):
            losses += self.backward(step)
            epoch = step * self.recipe.batch_size // len(self.samples)
            self.optimizer.param_groups[0]["lr"] = self.recipe.rate(step, epoch)
            self.optimizer.step()
            last = step + 1 == self.recipe.steps
            if last or step % _STEPS_BETWEEN_CHECKS == 0:
                self._check(losses, step)
                if checkpoint is not None:
                    checkpoint.save(step + 1, self.network, self.optimizer, last)
        self.network.eval().zero_grad()
        if self.size > 1:  # each rank's batch norms have seen a last batch of their own
            for buffer in self.network.buffers():
                torch.distributed.broadcast(buffer, 0)

    def backward(self, step: int) -> Tensor:
        """Find the gradients for this step's batch, and return this rank's share of its loss."""
        samples, turns = (part[self.rank :: self.size] for part in self._batch(step))
        spectra, index, y = self.dataset.cut(samples, turns if self.recipe.augment else None)
        if self.recipe.compile:  # one shape, however many pixels the patches share
            spectra = F.pad(spectra, (0, 0, 0, index.numel() - len(spectra)))
        self.optimizer.zero_grad()
        with seeded(self.device, self.recipe.seed, step, self.rank):
            with mixed_precision(self.device):
                loss = self.objective(spectra, index, y) * len(y) / self.recipe.batch_size
            (loss * self.size).backward()  # DDP averages over the ranks
        return loss.detach()

    def _batch(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        """Samples and their turns. Batches run on from one epoch into the next, so all are full."""
        size = self.recipe.batch_size
        epochs, places = np.divmod(np.arange(step * size, (step + 1) * size), len(self.samples))
        samples = [
            self._shuffled(int(epoch))[places[epochs == epoch]] for epoch in np.unique(epochs)
        ]
        turns = np.random.default_rng([self.recipe.seed, 1, step]).integers(TURNS, size=size)
        return np.concatenate(samples), turns

    def _shuffle(self, epoch: int) -> np.ndarray:
        return np.random.default_rng([self.recipe.seed, 0, epoch]).permutation(self.samples)

    def _check(self, losses: Tensor, step: int) -> None:
        total = losses + sum(parameter.detach().sum() for parameter in self.network.parameters())
        if self.size > 1:
            torch.distributed.all_reduce(total)
        if not total.isfinite():
            raise InputError(
                f"The loss or the weights turned NaN or infinite by step {step + 1} of "
                f"{self.recipe.steps}. Lower learning_rate (now {self.recipe.learning_rate:g})."
            )
