"""Quantum-behaved particle swarm optimisation."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from pyg_hsi.progress import track


class SwarmResult(NamedTuple):
    """The best position found, and the best loss at the start and after each iteration."""

    position: Tensor
    losses: list[float]


def qpso(
    objective: Callable[[Tensor], Tensor], swarm: Tensor, iterations: int, patience: int = 4
) -> SwarmResult:
    """Minimise ``objective``, which gives one loss for each row of ``[particles, dimensions]``.

    The search draws from torch's generator, and stops after ``patience`` iterations with no gain.

    >>> _ = torch.manual_seed(0)
    >>> found = qpso(lambda x: (x - 3).square().sum(1), 5 * torch.randn(20, 2), 50, patience=50)
    >>> found.position.round(decimals=2)
    tensor([3., 3.])
    """
    best, best_loss = swarm, objective(swarm)
    losses = [float(best_loss.min())]
    for step in track(range(iterations), "QPSO"):
        beta = 1 - 0.5 * step / max(1, iterations - 1)
        attractor = torch.lerp(best[best_loss.argmin()], best, torch.rand_like(swarm))
        sign = 2 * torch.randint_like(swarm, 2) - 1
        log_inverse = torch.empty_like(swarm).exponential_()  # ln(1 / u) for uniform u
        swarm = attractor + sign * beta * (best.mean(0) - swarm).abs() * log_inverse
        loss = objective(swarm)
        better = loss < best_loss
        best, best_loss = swarm.where(better.unsqueeze(1), best), loss.where(better, best_loss)
        losses.append(float(best_loss.min()))
        if len(losses) > patience and losses[-1] == losses[-1 - patience]:
            break
    return SwarmResult(best[best_loss.argmin()], losses)
