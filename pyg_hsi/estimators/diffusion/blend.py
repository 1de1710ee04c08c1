"""Weigh and calibrate heads by their scores for labels that they have not seen."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy.optimize import minimize_scalar, nnls
from torch import Tensor

_LEAST_WEIGHT = 0.04
_STACKING_RIDGE = 0.005


@dataclass(eq=False)
class Blend:
    """Logits as ``temperature`` times a weighted mean of heads' scores, plus ``bias``."""

    weights: dict[str, float]
    temperature: float
    bias: np.ndarray

    @classmethod
    def fit(cls, held_out: dict[str, Tensor], targets: Tensor, weights: np.ndarray) -> Self:
        """Drop the heads of little weight, and calibrate on the ``held_out`` scores of the rest."""
        weights = weights if weights.any() else np.ones(len(held_out))
        weights = np.where(weights < _LEAST_WEIGHT * weights.sum(), 0, weights)
        kept = {name: float(w / weights.sum()) for name, w in zip(held_out, weights) if w}
        blend = cls(kept, 1.0, np.zeros(targets.size(1), np.float32))
        blend.temperature = _temperature(blend.logits(held_out), targets)
        return blend

    def logits(self, scores: dict[str, Tensor]) -> Tensor:
        """``[pixels, classes]``, from each head's ``scores`` of that shape."""
        mean = torch.stack([w * scores[name] for name, w in self.weights.items()]).sum(0)
        return self.temperature * mean + mean.new_tensor(self.bias)


def stacking_weights(held_out: dict[str, Tensor], targets: Tensor) -> np.ndarray:
    """Non-negative least squares, which tells heads apart even when all are nearly right."""
    flat, count = torch.stack(list(held_out.values())).flatten(1).cpu().numpy(), len(targets) or 1
    factor = np.linalg.cholesky(flat @ flat.T / count + _STACKING_RIDGE * np.eye(len(flat)))
    products = flat @ targets.flatten().cpu().numpy() / count
    return nnls(factor.T, np.linalg.solve(factor, products))[0]


def accuracy(scores: Tensor, targets: Tensor) -> float:
    """The share of rows whose highest score is their one-hot target's, or 0 for no rows."""
    return float((scores.argmax(1) == targets.argmax(1)).sum() / max(len(targets), 1))


def _temperature(scores: Tensor, targets: Tensor) -> float:
    """The factor that makes the top probability match how often the top class is right."""
    if not len(targets):
        return 2.0
    right = (scores.argmax(1) == targets.argmax(1)).double()
    right = (len(right) * right + 0.5) / (len(right) + 1)  # a clean record is no certainty

    def loss(log_factor: float) -> float:
        top = (scores * np.exp(log_factor)).softmax(1).amax(1).clamp(1e-9, 1 - 1e-9)
        return float(torch.nn.functional.binary_cross_entropy(top, right))

    return float(np.exp(minimize_scalar(loss, bounds=(0, 4), options={"xatol": 1e-2}).x))
