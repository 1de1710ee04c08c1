"""Kernel ridge regression from a mixture of features to class scores."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

_WIDTH = 4.0  # of the kernel, in mean distances between landmarks
_CHUNK = 4096

Features = Callable[[str], Tensor]


@dataclass(eq=False)
class KernelHead:
    """Scores ``exp(-|x - landmark|) @ coefficients``, with ``x`` the scaled features joined."""

    features: Sequence[str]
    ridge: float
    mean: Tensor
    scale: Tensor
    landmarks: Tensor
    coefficients: Tensor

    @classmethod
    def on(cls, landmarks: Features, mixture: Mapping[str, float], ridge: float) -> "KernelHead":
        """An unfitted head in which each feature's spread over the landmarks is its share."""
        parts = [landmarks(name) for name in mixture]
        scales = [
            (share / part.var(0).sum().sqrt().clamp_min(1e-12)).expand(part.size(1))
            for part, share in zip(parts, mixture.values())
        ]
        x, scale = torch.cat(parts, dim=1), torch.cat(scales)
        mean = x.mean(0)
        x = (x - mean) * scale
        width = _WIDTH * torch.cdist(x[:256], x).mean().clamp_min(1e-6)
        return cls(list(mixture), ridge, mean, scale / width, x / width, x.new_empty(0))

    def gram(self) -> Tensor:
        """The landmarks' kernel matrix with the ridge, in float64."""
        points = self.landmarks.double()
        return _kernel(points, points).fill_diagonal_(1 + self.ridge)

    def fit(self, features: Features, targets: Tensor) -> None:
        """Fit to all training pixels, in time linear in their number past the landmarks'."""
        gram, targets = self.gram(), targets.double()
        if len(targets) > len(gram):
            gram, products, points = self.ridge * gram, 0, self.landmarks.double()
            for x, y in zip(self._embed(features).split(_CHUNK), targets.split(_CHUNK)):
                kernel = _kernel(x.double(), points)
                gram.addmm_(kernel.T, kernel)
                products = products + kernel.T @ y
            targets = torch.as_tensor(products)
        self.coefficients = (
            torch.cholesky_solve(targets, torch.linalg.cholesky(gram)).float().contiguous()
        )

    def __call__(self, features: Features) -> Tensor:
        return _kernel(self._embed(features), self.landmarks) @ self.coefficients

    def _embed(self, features: Features) -> Tensor:
        return torch.cat([features(name) for name in self.features], 1).sub_(self.mean) * self.scale

    def state(self) -> dict[str, Any]:
        return {k: v.cpu().numpy() if isinstance(v, Tensor) else v for k, v in vars(self).items()}

    @classmethod
    def from_state(cls, state: dict[str, Any], device: torch.device) -> "KernelHead":
        arrays = ("mean", "scale", "landmarks", "coefficients")
        tensors = [torch.tensor(state[name], device=device) for name in arrays]
        return cls(state["features"], state["ridge"], *tensors)


def leave_one_out(gram: Tensor, targets: Tensor) -> Tensor:
    """Each landmark's scores from a fit to all the others, in closed form."""
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(gram))
    return targets - inverse @ targets / inverse.diagonal()[:, None]


def hold_out(gram: Tensor, targets: Tensor, train: Tensor, test: Tensor) -> Tensor:
    """The scores of the ``test`` landmarks from a fit to the ``train`` ones."""
    factor = torch.linalg.cholesky(gram[train][:, train])
    return gram[test][:, train] @ torch.cholesky_solve(targets[train], factor)


def _kernel(x: Tensor, landmarks: Tensor) -> Tensor:
    distances = torch.cdist(x, landmarks, compute_mode="use_mm_for_euclid_dist")
    return distances.mul_(-math.log2(math.e)).exp2_()  # in half the time of exp
