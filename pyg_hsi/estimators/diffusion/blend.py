"""Weigh and calibrate heads by their scores for labels that they have not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy.optimize import minimize_scalar, nnls
from torch import Tensor

_LEAST_WEIGHT = 0.04
_STACKING_RIDGE = 0.005
_RARE_QUANTILE = 0.6


@dataclass(eq=False)
class Blend:
    """Logits as ``temperature`` times a weighted mean of heads' scores, plus ``bias``."""

    weights: dict[str, float]
    temperature: float
    bias: np.ndarray
    rare: Sequence[int] = ()
    """Classes with too few labels to weigh the heads by. Each takes about the heads' median."""

    @classmethod
    def of(cls, weights: dict[str, float], bias: np.ndarray, rare: Sequence[int] = ()) -> Self:
        """A blend at temperature 1, without the heads of little weight unless a class is rare."""
        weights = weights if any(weights.values()) else dict.fromkeys(weights, 1.0)
        least = 0 if rare else _LEAST_WEIGHT * sum(weights.values())
        kept = {name: weight for name, weight in weights.items() if weight >= least}
        return cls({k: float(w / sum(kept.values())) for k, w in kept.items()}, 1.0, bias, rare)

    def calibrate(self, held_out: dict[str, Tensor], targets: Tensor, shares: Tensor) -> None:
        """Make the top probability match how often the top class is right.

        Args:
            held_out: Each head's scores for labels that it has not seen.
            targets: Those labels, one-hot.
            shares: How much of the ground each stands for.
        """
        factor = _temperature(self.logits(held_out), targets, shares)
        self.temperature, self.bias = factor * self.temperature, factor * self.bias

    def logits(self, scores: dict[str, Tensor]) -> Tensor:
        """``[pixels, classes]``, from each head's ``scores`` of that shape."""
        each = torch.stack([scores[name] for name in self.weights])
        mean = torch.tensordot(each.new_tensor(list(self.weights.values())), each, dims=1)
        if self.rare and len(mean):
            mean[:, self.rare] = each[..., self.rare].quantile(_RARE_QUANTILE, dim=0)
        return self.temperature * mean + mean.new_tensor(self.bias)


def stacking_weights(held_out: dict[str, Tensor], targets: Tensor) -> dict[str, float]:
    """Non-negative least squares, which tells heads apart even when all are nearly right."""
    flat, count = torch.stack(list(held_out.values())).flatten(1).cpu().numpy(), len(targets) or 1
    factor = np.linalg.cholesky(flat @ flat.T / count + _STACKING_RIDGE * np.eye(len(flat)))
    products = flat @ targets.flatten().cpu().numpy() / count
    return dict(zip(held_out, nnls(factor.T, np.linalg.solve(factor, products))[0]))


def accuracy(scores: Tensor, targets: Tensor, shares: Tensor | None = None) -> float:
    """The share of rows whose highest score is their one-hot target's, or 0 for no rows."""
    shares = targets.new_ones(len(targets)) if shares is None else shares
    return float(shares[scores.argmax(1) == targets.argmax(1)].sum() / shares.sum().clamp_min(1e-9))


def _temperature(scores: Tensor, targets: Tensor, shares: Tensor) -> float:
    if not len(targets):
        return 2.0
    right = (scores.argmax(1) == targets.argmax(1)).double()
    right = (len(right) * right + 0.5) / (len(right) + 1)  # a clean record is no certainty

    def loss(log_factor: float) -> float:
        top = (scores * np.exp(log_factor)).softmax(1).amax(1).clamp(1e-9, 1 - 1e-9)
        return float(torch.nn.functional.binary_cross_entropy(top, right, shares.double()))

    return float(np.exp(minimize_scalar(loss, bounds=(0, 4), options={"xatol": 1e-2}).x))
