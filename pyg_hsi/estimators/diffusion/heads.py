"""Classifiers from pixels' features to class scores, which an ensemble blends."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from pyg_hsi.io.model_file import State

_WIDTH = 4.0  # of the kernel, in mean distances between landmarks
_CHUNK = 4096
_LEAST_SHRINKAGE = 0.01

type Features = Callable[[str], Tensor]
"""Gives the ``[pixels, channels]`` rows of a feature, by its name."""
type Fold = tuple[Tensor, Tensor]
"""The rows that train and the rows that test, each in rising order."""


@dataclass(eq=False)
class KernelHead:
    """Kernel ridge regression: ``exp(-|x - landmark|) @ coefficients``, on joined features ``x``.

    The landmarks are the first training pixels. With more pixels than landmarks, the fit is
    Nyström's approximation.
    """

    features: Sequence[str]
    ridge: float
    mean: Tensor
    scale: Tensor
    landmarks: Tensor
    coefficients: Tensor

    @classmethod
    def on(cls, landmarks: Features, mixture: Mapping[str, float], ridge: float) -> KernelHead:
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

    def fit(self, features: Features, targets: Tensor) -> None:
        """Fit to all training pixels' one-hot ``targets``, in time linear in their number."""
        gram, targets = self._gram(), targets.double()
        if len(targets) > len(gram):
            gram, products = self.ridge * gram, gram.new_zeros(len(gram), targets.size(1))
            for x, y in zip(self._embed(features).split(_CHUNK), targets.split(_CHUNK)):
                kernel = _kernel(x.double(), self.landmarks.double())
                gram.addmm_(kernel.T, kernel)
                products.addmm_(kernel.T, y)
            targets = products
        self.coefficients = _solve(gram, targets).float().contiguous()

    def hold_out(self, features: Features, targets: Tensor, folds: Sequence[Fold]) -> Tensor:
        """The scores of each fold's test pixels, from a fit to its training pixels."""
        gram, targets = self._gram(), targets.double()
        scores = [targets[:0]]
        kernel = _kernel(self._embed(features).double(), self.landmarks.double())
        for train, test in folds:
            kept = train[train < len(gram)]
            own, known = gram[kept][:, kept], targets[train]
            if len(train) > len(kept):
                rows = kernel[train][:, kept]
                own, known = own.addmm_(rows.T, rows, beta=self.ridge), rows.T @ known
            scores.append(kernel[test][:, kept] @ _solve(own, known))
        return torch.cat(scores)

    def leave_one_out(self, targets: Tensor) -> Tensor:
        """Each landmark's scores from a fit to all the others, in closed form."""
        inverse = torch.cholesky_inverse(torch.linalg.cholesky(self._gram()))
        return targets - inverse @ targets.double() / inverse.diagonal()[:, None]

    def __call__(self, features: Features) -> Tensor:
        return _kernel(self._embed(features), self.landmarks) @ self.coefficients

    def _embed(self, features: Features) -> Tensor:
        return _join(features, self.features).sub_(self.mean).mul_(self.scale)

    def _gram(self) -> Tensor:
        points = self.landmarks.double()
        return _kernel(points, points).fill_diagonal_(1 + self.ridge)


@dataclass(eq=False)
class LinearHead:
    """Linear discriminant analysis on joined features. Its scores are probabilities."""

    features: Sequence[str]
    weight: Tensor
    bias: Tensor

    def fit(self, features: Features, targets: Tensor) -> None:
        """Fit to one-hot ``targets``, shrinking the classes' covariance towards its diagonal."""
        x, targets = _join(features, self.features).double(), targets.double()
        counts = targets.sum(0)
        means = targets.T @ x / counts.clamp_min(1)[:, None]
        residuals, freedom = x - targets @ means, max(len(x) - int(counts.count_nonzero()), 1)
        covariance = residuals.T @ residuals / freedom
        variances = covariance.diagonal() + 1e-3 * x.var(0, correction=0) + 1e-12
        shrinkage = max(_LEAST_SHRINKAGE, x.size(1) / (x.size(1) + 4 * freedom))
        weight = _solve(covariance.lerp(variances.diag(), shrinkage), means.T)
        self.weight = weight.float().contiguous()
        self.bias = (counts.log() - (means.T * weight).sum(0) / 2).float()

    def hold_out(self, features: Features, targets: Tensor, folds: Sequence[Fold]) -> Tensor:
        """The scores of each fold's test pixels, from a fit to its training pixels."""
        scores = [targets[:0].double()]
        for train, test in folds:
            self.fit(rows_of(features, train), targets[train])
            scores.append(self(rows_of(features, test)).double())
        return torch.cat(scores)

    def __call__(self, features: Features) -> Tensor:
        return torch.addmm(self.bias, _join(features, self.features), self.weight).softmax(1)


type Head = KernelHead | LinearHead


def head_state(head: Head) -> State:
    """A fitted head's fields, with arrays for tensors."""
    return {k: v.cpu().numpy() if isinstance(v, Tensor) else v for k, v in vars(head).items()}


def restore_head(state: State, device: torch.device) -> Head:
    """The head that ``head_state`` describes, on ``device``."""
    fields: State = {
        key: value if key in ("features", "ridge") else torch.tensor(value, device=device)
        for key, value in state.items()
    }
    return KernelHead(**fields) if "landmarks" in state else LinearHead(**fields)


def rows_of(features: Features, rows: Tensor | slice) -> Features:
    """The same features, for some of the pixels."""
    return lambda name: features(name)[rows]


def _join(features: Features, names: Sequence[str]) -> Tensor:
    return torch.cat([features(name) for name in names], dim=1)


def _solve(matrix: Tensor, right: Tensor) -> Tensor:
    return torch.cholesky_solve(right, torch.linalg.cholesky(matrix))


def _kernel(x: Tensor, landmarks: Tensor) -> Tensor:
    distances = torch.cdist(x, landmarks, compute_mode="use_mm_for_euclid_dist")
    return distances.mul_(-math.log2(math.e)).exp2_()  # in half the time of exp
