"""The one training loop, for networks on patches and on whole scenes."""

import math
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from typing import Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from pyg_hsi.errors import InputError
from pyg_hsi.estimators.training.checkpoint import Checkpoint, to_arrays, to_tensors
from pyg_hsi.estimators.training.device import seeded
from pyg_hsi.estimators.training.parallel import ranks
from pyg_hsi.io.model_file import State
from pyg_hsi.progress import track

type Schedule = Literal["cosine", "step", "constant"]

_STEPS_BETWEEN_CHECKS = 10  # a look at the loss makes the host wait for the device
_WARM_UP_SHARE = 0.1


@dataclass(frozen=True)
class Plan:
    """How to train. Every random choice follows from ``seed`` and the number of the step."""

    steps: int
    learning_rate: float
    weight_decay: float
    schedule: Schedule
    seed: int
    patience: int | None = None
    compile: bool = False

    def rate(self, step: int, epoch: int) -> float:
        """The learning rate at ``step``, which lies in ``epoch``."""
        if self.schedule == "cosine":
            done = (step + 0.5) / self.steps
            factor = min(done / _WARM_UP_SHARE, 1) * math.cos(done * math.pi / 2) ** 2
            return self.learning_rate * factor
        return self.learning_rate * 0.7 ** (epoch // 10 if self.schedule == "step" else 0)


class Task(nn.Module):
    """A network with its labelled samples, such as patches or tiles.

    ``forward`` gives the mean loss of what :meth:`batch` gives. It is what DDP and
    ``torch.compile`` wrap.
    """

    network: nn.Module
    samples: np.ndarray
    """The numbers of one epoch's samples."""
    batch_size: int
    uses_every_weight = False

    def precision(self, device: torch.device) -> AbstractContextManager[object]:
        """The context in which the network runs: by default none, so in full precision."""
        return nullcontext()

    def batch(self, samples: np.ndarray, random: np.ndarray, done: float) -> tuple[object, ...]:
        """The arguments of ``forward``.

        Args:
            samples: This rank's share of the batch.
            random: A random whole number for each of them, for augmentation.
            done: How much of the training is over, from 0 to 1.
        """
        raise NotImplementedError

    def validate(self) -> tuple[Tensor, Tensor] | None:
        """The logits and the classes of the validation pixels, if there are any."""
        raise NotImplementedError


@dataclass
class Progress:
    """What training has recorded so far."""

    steps: int = 0
    history: dict[str, list[float]] = field(default_factory=dict)
    best_epoch: int = 0
    best_weights: dict[str, np.ndarray] = field(default_factory=dict)


class Trainer:
    """Train a task's network in place with AdamW. Inside ``share_work`` ranks share each batch."""

    def __init__(self, task: Task, plan: Plan) -> None:
        self.task, self.network, self.plan = task, task.network, plan
        self.device = next(self.network.parameters()).device
        self.rank, self.size = ranks()
        if task.batch_size < self.size:
            raise InputError(
                f"{self.size} processes cannot share batches of {task.batch_size}. "
                "Raise batch_size."
            )
        self._shuffled = lru_cache(maxsize=1)(self._shuffle)
        trained = [weight for weight in self.network.parameters() if weight.requires_grad]
        self.optimizer = torch.optim.AdamW(trained, weight_decay=plan.weight_decay, fused=True)
        self.progress = Progress()
        self._losses: list[Tensor] = []  # this rank's shares, in the epoch under way
        loss: nn.Module = task
        if self.size > 1:
            loss = DistributedDataParallel(task, find_unused_parameters=not task.uses_every_weight)
        self.loss = torch.compile(loss) if plan.compile else loss

    def run(self, checkpoint: Checkpoint | None = None) -> Progress:
        """Take the steps that the checkpoint has left, until they or the patience run out."""
        if checkpoint is not None and (state := checkpoint.load()):
            self._restore(state)
        for step in track(range(self.progress.steps, self.plan.steps), "Training"):
            if self._out_of_patience:
                break
            self.network.train()
            self._losses.append(self.backward(step))
            self.optimizer.param_groups[0]["lr"] = self.plan.rate(step, self._epochs(step))
            self.optimizer.step()
            self.progress.steps = step + 1
            epoch_ends = self._epochs(step + 1) > self._epochs(step) or step + 1 == self.plan.steps
            if epoch_ends or step % _STEPS_BETWEEN_CHECKS == 0:
                self._check(step)
            if epoch_ends:
                self._record(max(self._epochs(step + 1), self._epochs(step) + 1))
            if checkpoint is not None and checkpoint.is_due:
                checkpoint.save(self._state())
        if checkpoint is not None:
            checkpoint.save(self._state())
        if self.progress.best_weights:
            self.network.load_state_dict(to_tensors(self.progress.best_weights))
        self.network.eval().zero_grad()
        return self.progress

    def backward(self, step: int) -> Tensor:
        """Find the gradients for this step's batch, and return this rank's share of its loss."""
        samples, random = (part[self.rank :: self.size] for part in self._batch(step))
        self.optimizer.zero_grad()
        with seeded(self.device, self.plan.seed, step, self.rank):
            batch = self.task.batch(samples, random, step / self.plan.steps)
            with self.task.precision(self.device):
                loss = self.loss(*batch) * len(samples) / self.task.batch_size
            (loss * self.size).backward()  # DDP averages over the ranks
        return loss.detach()

    def _epochs(self, steps: int) -> int:
        """How many epochs so many steps complete."""
        return steps * self.task.batch_size // len(self.task.samples)

    def _batch(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        """Batches run on from one epoch into the next, so all are full."""
        size, count = self.task.batch_size, len(self.task.samples)
        epochs, places = np.divmod(np.arange(step * size, (step + 1) * size), count)
        samples = [
            self._shuffled(int(epoch))[places[epochs == epoch]] for epoch in np.unique(epochs)
        ]
        random = np.random.default_rng([self.plan.seed, 1, step]).integers(2**16, size=size)
        return np.concatenate(samples), random

    def _shuffle(self, epoch: int) -> np.ndarray:
        return np.random.default_rng([self.plan.seed, 0, epoch]).permutation(self.task.samples)

    def _total(self, value: Tensor) -> float:
        """The sum over the ranks, so that all of them decide alike."""
        if self.size > 1:
            torch.distributed.all_reduce(value)
        return value.item()

    def _check(self, step: int) -> None:
        sums = [*self._losses[-_STEPS_BETWEEN_CHECKS:]]
        sums += [weight.detach().sum() for weight in self.network.parameters()]
        if not math.isfinite(self._total(torch.stack(sums).sum())):
            raise InputError(
                f"The loss or the weights turned NaN or infinite by step {step + 1} of "
                f"{self.plan.steps}. Lower learning_rate (now {self.plan.learning_rate:g})."
            )

    def _record(self, epoch: int) -> None:
        """Add a row to the history, and keep the weights if they are the best so far."""
        row = {"epoch": epoch, "loss": self._total(torch.stack(self._losses).mean())}
        self._losses.clear()
        self.network.eval()
        if self.size > 1:  # each rank's batch norms have seen a last batch of their own
            for buffer in self.network.buffers():
                torch.distributed.broadcast(buffer, 0)
        with torch.no_grad(), self.task.precision(self.device), seeded(self.device, self.plan.seed):
            validated = self.task.validate()
        if validated is not None:
            logits, y = validated
            loss, right = F.cross_entropy(logits.float(), y), logits.argmax(1) == y
            row["validation_loss"] = self._total(loss) / self.size
            row["validation_accuracy"] = self._total(right.float().mean()) / self.size
            lowest = min(self.progress.history.get("validation_loss", [math.inf]))
            if self.plan.patience is not None and row["validation_loss"] < lowest:
                self.progress.best_epoch = epoch
                self.progress.best_weights = to_arrays(self.network.state_dict())
        for key, value in row.items():
            self.progress.history.setdefault(key, []).append(value)

    @property
    def _out_of_patience(self) -> bool:
        waited = self._epochs(self.progress.steps) - self.progress.best_epoch
        return self.plan.patience is not None and waited >= self.plan.patience

    def _state(self) -> State:
        moments = self.optimizer.state_dict()["state"]
        return {
            "network": to_arrays(self.network.state_dict()),
            "optimizer": {key: to_arrays(one) for key, one in moments.items()},
            "progress": asdict(self.progress),
            "losses": [loss.item() for loss in self._losses],
        }

    def _restore(self, state: State) -> None:
        self.network.load_state_dict(to_tensors(state["network"]))
        moments = {int(key): to_tensors(one) for key, one in state["optimizer"].items()}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        self.progress = Progress(**state["progress"])
        self._losses = list(torch.tensor(state["losses"], device=self.device))
