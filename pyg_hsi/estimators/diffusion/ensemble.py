"""Weigh the candidate depths by how well each predicts labels that it has not seen."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize_scalar, nnls
from torch import Tensor

from pyg_hsi.estimators.diffusion.head import Features, KernelHead, hold_out, leave_one_out
from pyg_hsi.estimators.diffusion.layout import Layout
from pyg_hsi.progress import track

_LANDMARKS = 1536
_LEAST_WEIGHT = 0.04
_STACKING_RIDGE = 0.005
_CHOOSINESS = 40
# Context also learns where the labels lie, which flatters it in any validation inside them.
_HEAD_START = dict.fromkeys(["spectrum", "stiff spectrum", "spectral shape", "stiff shape"], 0.05)

Weigh = Callable[[list[str], Tensor, Tensor], np.ndarray]


class Candidate(NamedTuple):
    mixture: dict[str, float]
    ridge: float = 0.003
    """Large in the stiff candidates, which suit noisy labels and mixed pixels."""
    local: bool = False
    """Good only among the labels: validation there cannot tell how it fares further off."""


CANDIDATES = {
    "spectrum": Candidate({"spectrum": 1}),
    "stiff spectrum": Candidate({"spectrum": 1}, ridge=0.5),
    "spectral shape": Candidate({"shape": 1}),
    "stiff shape": Candidate({"shape": 1}, ridge=0.5),
    "balanced spectrum": Candidate({"balanced": 1}, ridge=0.1, local=True),
    "denoised spectrum": Candidate({"denoised": 1}),
    "depth 4": Candidate({"near": 1}),
    "depth 32": Candidate({"middle": 1}),
    "depth 160": Candidate({"far": 1}, local=True),
    "depth 4 and field": Candidate({"near": 1, "field": 1}),
    "depth 32 and field": Candidate({"middle": 0.6, "field": 1}),
    "depth 160 and place": Candidate(
        {"far": 1, "field": 0.6, "fingerprint": 0.2, "position": 0.4}, local=True
    ),
    "field and place": Candidate(
        {"middle": 0.35, "field": 1, "fingerprint": 0.3, "position": 0.4}, local=True
    ),
}


@dataclass(eq=False)
class Blend:
    """Logits as ``temperature`` times a weighted mean of heads' scores, plus ``bias``."""

    weights: dict[str, float]
    temperature: float
    bias: np.ndarray

    @classmethod
    def fit(cls, held_out: dict[str, Tensor], targets: Tensor, weigh: Weigh) -> "Blend":
        """Weigh and calibrate candidates by their scores for held-out one-hot ``targets``."""
        scores, targets = torch.stack(list(held_out.values())).cpu(), targets.cpu()
        weights = weigh(list(held_out), scores, targets) if len(targets) else np.zeros(len(scores))
        weights = weights if weights.any() else np.ones(len(scores))
        weights[weights < _LEAST_WEIGHT * weights.sum()] = 0
        weights /= weights.sum()
        blended = torch.einsum("k,knc->nc", torch.from_numpy(weights), scores)
        chosen = {name: float(weight) for name, weight in zip(held_out, weights) if weight}
        return cls(chosen, _temperature(blended, targets), np.zeros(targets.size(1), np.float32))

    def logits(self, scores: dict[str, Tensor]) -> Tensor:
        mean = torch.stack([w * scores[name] for name, w in self.weights.items()]).sum(0)
        return self.temperature * mean + mean.new_tensor(self.bias)


@dataclass(eq=False)
class Ensemble:
    """Fitted heads, one blend of them for any pixel, and one for pixels among scattered labels."""

    heads: dict[str, KernelHead]
    anywhere: Blend
    among_labels: Blend | None

    @classmethod
    def fit(cls, features: Features, layout: Layout, targets: Tensor) -> "Ensemble":
        """Fit to the training pixels' features and one-hot ``targets``, in the layout's order."""
        known = targets[:_LANDMARKS].double()
        folds = [tuple(map(torch.from_numpy, fold)) for fold in layout.halves(_LANDMARKS)]
        has_company = known @ known.sum(0) > 1
        heads, apart, among = {}, {}, {}
        for name, candidate in track(candidates(layout).items(), "Weighing depths"):
            heads[name] = head = KernelHead.on(
                lambda feature: features(feature)[:_LANDMARKS], candidate.mixture, candidate.ridge
            )
            gram = head.gram()
            if not candidate.local:
                apart[name] = torch.cat([hold_out(gram, known, *fold) for fold in folds])
            if not layout.solid:
                among[name] = leave_one_out(gram, known)[has_company]
        anywhere = Blend.fit(apart, torch.cat([known[test] for _, test in folds]), _by_accuracy)
        among_labels = Blend.fit(among, known[has_company], _by_stacking) if among else None
        used = anywhere.weights | (among_labels.weights if among_labels else {})
        for name in track(used, "Fitting"):
            heads[name].fit(features, targets)
        return cls({name: heads[name] for name in used}, anywhere, among_labels)

    def blends(self, nearness: Tensor) -> list[tuple[Blend, Tensor]]:
        """The blends that count at pixels whose ``nearness`` to labels runs from 0 to 1."""
        pairs = (self.anywhere, 1 - nearness), (self.among_labels, nearness)
        return [(blend, share) for blend, share in pairs if blend and share.any()]

    def probabilities(self, features: Features, nearness: Tensor) -> Tensor:
        blends = self.blends(nearness)
        names = {name for blend, _ in blends for name in blend.weights}
        scores = {name: self.heads[name](features) for name in names}
        logits = [share[:, None] * blend.logits(scores) for blend, share in blends]
        return torch.stack(logits).sum(0).softmax(1)

    def state(self) -> dict[str, Any]:
        return {
            "heads": {name: head.state() for name, head in self.heads.items()},
            "anywhere": vars(self.anywhere),
            "among_labels": self.among_labels and vars(self.among_labels),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], device: torch.device) -> "Ensemble":
        heads = {name: KernelHead.from_state(head, device) for name, head in state["heads"].items()}
        among_labels = state["among_labels"] and Blend(**state["among_labels"])
        return cls(heads, Blend(**state["anywhere"]), among_labels)


def candidates(layout: Layout) -> dict[str, Candidate]:
    """The candidates that labels laid out like this can judge."""
    return {name: one for name, one in CANDIDATES.items() if not (one.local and layout.solid)}


def _by_stacking(names: list[str], scores: Tensor, targets: Tensor) -> np.ndarray:
    """Non-negative least squares, which tells candidates apart even when all are nearly right."""
    flat = scores.flatten(1).numpy()
    normal = flat @ flat.T / len(targets) + _STACKING_RIDGE * np.eye(len(names))
    factor = np.linalg.cholesky(normal)
    products = flat @ targets.flatten().numpy() / len(targets)
    return nnls(factor.T, np.linalg.solve(factor, products))[0]


def _by_accuracy(names: list[str], scores: Tensor, targets: Tensor) -> np.ndarray:
    """Weights that rise with accuracy, and stay spread where a rough test cannot choose."""
    accuracy = (scores.argmax(2) == targets.argmax(1)).double().mean(1).numpy()
    return np.exp(_CHOOSINESS * (accuracy + [_HEAD_START.get(name, 0) for name in names]))


def _temperature(scores: Tensor, targets: Tensor) -> float:
    """The factor that makes the top probability match how often the top class is right."""
    if not len(targets):
        return 2.0
    right = (scores.argmax(1) == targets.argmax(1)).double()
    right = (len(right) * right + 0.5) / (len(right) + 1)  # a clean record is no certainty

    def loss(log_factor: float) -> float:
        top = (scores * np.exp(log_factor)).softmax(1).amax(1).clamp(1e-9, 1 - 1e-9)
        return float(torch.nn.functional.binary_cross_entropy(top, right))

    return float(np.exp(minimize_scalar(loss, bounds=(0, 4), options={"xatol": 1e-3}).x))
