"""The fitted heads, with one blend of them for new ground and one for among scattered labels."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from scipy.ndimage import maximum_filter
from torch import Tensor

from pyg_hsi.estimators.diffusion.blend import Blend, accuracy, stacking_weights
from pyg_hsi.estimators.diffusion.candidates import (
    ANYWHERE,
    BRIGHTNESS,
    CONTEXTUAL,
    LOCAL,
    NEARBY,
    SPECTRAL,
)
from pyg_hsi.estimators.diffusion.features import TileFeatures, smoothing_margin
from pyg_hsi.estimators.diffusion.heads import (
    Features,
    Head,
    KernelHead,
    head_state,
    restore_head,
    rows_of,
)
from pyg_hsi.estimators.layout import Layout, folds_of
from pyg_hsi.io.model_file import State

_VALIDATED_LABELS = 4096
_ACCURACY_SCALE = 0.04  # a head that is this much less accurate has 1 / e of the weight
_MOST_PIXEL_WEIGHT = 1.5  # of the heads without fields together, which mostly err alike
_LEAST_KAPPA = 0.3  # which true labels pass, and most flipped ones do not
_MOST_SMOOTHING = 32
_USELESS_CONTEXT = 0.1  # a field head this far behind the spectra shows that there are no fields
_SCORE_PER_LOG_PRIOR = 1 / 6
_RARE_SHARE = 0.03  # of the mean class's labels. Fewer show what was drawn, not what is there
_GROUND_PRIOR = 0.7
_SHARPENING = 1.3  # of smoothed logits: smoothing raises accuracy, yet lowers the top probability
_CHUNK_PIXELS = {"cpu": 1024}  # the kernel's values stay in the cache


@dataclass(eq=False)
class Ensemble:
    """Maps tiles' features to class probabilities."""

    heads: dict[str, Head]
    present: np.ndarray
    """The places in the class table of the classes that had labels."""
    anywhere: Blend
    smoothing: int
    """How many steps the probabilities of ``anywhere`` are diffused."""
    among_labels: Blend | None = None
    expected_accuracy: float | None = None
    """Of ``anywhere``, or of spectra if they ``misfit``, on the held-out halves of each class."""
    spectral_kappa: float | None = None
    """Of the best head that reads spectra alone, on the same labels: 0 is chance."""
    doubt: np.ndarray = field(default_factory=lambda: np.empty((2, 0)))
    """One minus each label's confidence, when held out from either blend. It is not stored."""

    @classmethod
    def fit(cls, features: Features, layout: Layout) -> Self:
        """Fit to the training pixels' ``features``, which are in the layout's order."""
        present, index = np.unique(layout.targets, return_inverse=True)
        device = features("denoised").device
        targets = F.one_hot(torch.from_numpy(index)).float().to(device)
        landmarks = rows_of(features, slice(layout.landmarks))
        heads = {name: one.build(landmarks) for name, one in ANYWHERE.items()}

        halves = folds_of(layout.first(_VALIDATED_LABELS).sides())
        folds = [(torch.from_numpy(train), torch.from_numpy(test)) for train, test in halves]
        validated = rows_of(features, slice(_VALIDATED_LABELS))
        held_out = {name: head.hold_out(validated, targets, folds) for name, head in heads.items()}
        tested = np.concatenate([np.empty(0, int), *(test for _, test in halves)])
        truth = targets[tested]
        accuracies = {name: accuracy(scores, truth) for name, scores in held_out.items()}
        spectral = max(accuracies[name] for name in SPECTRAL)
        given, fitted = layout.counts[present], np.bincount(index)
        prior = np.maximum(given, _RARE_SHARE * given.mean())
        bias = _SCORE_PER_LOG_PRIOR * np.log(prior / fitted, dtype=np.float32)
        anywhere = Blend.of(_weights(accuracies), bias, rare=np.flatnonzero(prior > given).tolist())
        shares = truth @ (truth.new_tensor(given) / truth.sum(0).clamp_min(1))
        anywhere.calibrate(held_out, truth, shares)
        smoothing = _smoothing(layout.boundary_share, spectral - accuracies["field"])
        ensemble = cls(heads, present, anywhere, smoothing, doubt=np.zeros((2, len(index))))
        ensemble.doubt[0, tested] = _doubt(anywhere.logits(held_out))
        if len(truth):
            chance = float(truth.mean(0).square().sum())
            ensemble.spectral_kappa = (spectral - chance) / (1 - chance) if chance < 1 else None
            trusted = [anywhere.logits(held_out)]
            if ensemble.misfit:  # fields can learn any labels by where they lie
                trusted = [held_out[name] for name in SPECTRAL]
            ensemble.expected_accuracy = max(accuracy(one, truth, shares) for one in trusted)

        if layout.scattered:
            ensemble._blend_among_labels(landmarks, targets[: layout.landmarks])
        used = [name for blend in ensemble._blends for name in blend.weights]
        ensemble.heads = {name: heads[name] for name in used}
        for head in ensemble.heads.values():
            head.fit(features, targets)
        return ensemble

    def _blend_among_labels(self, landmarks: Features, targets: Tensor) -> None:
        has_company = targets @ targets.sum(0) > 1
        held_out = {}
        for name, candidate in LOCAL.items():
            assert candidate.ridge is not None
            self.heads[name] = head = KernelHead.on(landmarks, candidate.mixture, candidate.ridge)
            held_out[name] = head.leave_one_out(targets)[has_company]
        truth = targets[has_company]
        bias = np.zeros(len(self.present), np.float32)
        self.among_labels = Blend.of(stacking_weights(held_out, truth), bias)
        self.among_labels.calibrate(held_out, truth, truth.sum(1))
        tested = has_company.nonzero().squeeze(1).cpu().numpy()
        self.doubt[1, tested] = _doubt(self.among_labels.logits(held_out))

    def follow_ground(self, ground: Features, layout: Layout) -> float:
        """Lean from the classes' shares of the labels towards their shares of the ``ground``.

        Returns:
            The share of ``ground``, a sample of pixels among the labels, whose class differs from
            the one that it would get on new ground.
        """
        assert self.among_labels is not None
        scores = {name: head(ground) for name, head in self.heads.items()}
        found = self.among_labels.logits(scores).softmax(1).mean(0).clamp_min(1e-3).cpu().numpy()
        given = np.bincount(layout.targets)[self.present] / len(layout.targets)
        self.among_labels.bias = (_GROUND_PRIOR * np.log(found / given)).astype(np.float32)
        return 1 - accuracy(self.among_labels.logits(scores), self.anywhere.logits(scores))

    @property
    def misfit(self) -> bool:
        """Whether spectra predict the held-out labels hardly better than chance."""
        return self.spectral_kappa is not None and self.spectral_kappa < _LEAST_KAPPA

    @property
    def _blends(self) -> list[Blend]:
        return [self.anywhere, self.among_labels] if self.among_labels else [self.anywhere]

    @property
    def features(self) -> set[str]:
        """The features that the heads read."""
        return {name for head in self.heads.values() for name in head.features}

    def probabilities(
        self, graph: TileFeatures, wanted: np.ndarray, nearness: np.ndarray
    ) -> Tensor:
        """``[pixels, present classes]`` for the ``wanted`` pixels of the graph's window.

        ``nearness``, from 0 to 1 for each pixel of the window, is the share of ``among_labels``.
        """
        nodes = graph.nodes(*wanted.nonzero())
        near = torch.from_numpy(nearness[wanted]).to(nodes.device)
        logits = near.new_zeros(len(nodes), len(self.present))
        if (far := near < 1).any():
            found = self._smoothed_logits(graph, wanted & (nearness < 1))
            logits[far] = (1 - near[far, None]) * found
        if self.among_labels and (among := near > 0).any():
            logits[among] += near[among, None] * self._logits(
                self.among_labels, graph, nodes[among]
            )
        return logits.softmax(1)

    def _smoothed_logits(self, graph: TileFeatures, wanted: np.ndarray) -> Tensor:
        nodes = graph.nodes(*wanted.nonzero())
        if not self.smoothing:
            return self._logits(self.anywhere, graph, nodes)
        around = np.zeros_like(graph.tile.valid)
        around[graph.tile.window.within(graph.tile.outer)] = wanted
        around = maximum_filter(around, 2 * smoothing_margin(self.smoothing) + 1)
        sources = torch.from_numpy(np.flatnonzero(around[graph.tile.valid])).to(nodes.device)
        known = graph.values.new_zeros(len(graph.values), len(self.present))
        known[sources] = self._logits(self.anywhere, graph, sources).softmax(1)
        smooth, rare = graph.smooth(known, self.smoothing)[nodes], self.anywhere.rare
        smooth[:, rare] = smooth[:, rare].maximum(known[:, rare][nodes])  # these may be specks
        return smooth.clamp_min_(1e-9).log_().mul_(_SHARPENING)

    def _logits(self, blend: Blend, graph: TileFeatures, nodes: Tensor) -> Tensor:
        out = graph.values.new_empty(len(nodes), len(self.present))
        size = _CHUNK_PIXELS.get(nodes.device.type, 2**17)
        for chunk, rows in zip(nodes.split(size), out.split(size)):
            features = cache(partial(graph.get, nodes=chunk))
            rows[:] = blend.logits({name: self.heads[name](features) for name in blend.weights})
        return out

    def state(self) -> State:
        return {key: value for key, value in vars(self).items() if key != "doubt"} | {
            "heads": {name: head_state(head) for name, head in self.heads.items()},
            "anywhere": vars(self.anywhere),
            "among_labels": self.among_labels and vars(self.among_labels),
        }

    @classmethod
    def from_state(cls, state: State, device: torch.device) -> Self:
        parts: State = {
            "heads": {name: restore_head(head, device) for name, head in state["heads"].items()},
            "anywhere": Blend(**state["anywhere"]),
            "among_labels": state["among_labels"] and Blend(**state["among_labels"]),
        }
        return cls(**state | parts)


def _weights(accuracies: dict[str, float]) -> dict[str, float]:
    """Each head's weight on new ground, from its accuracy on held-out labels.

    A field also tells where the labels lie, which flatters it in any validation among them. So a
    head that reads fields loses weight for trailing the spectra, but gains none for leading them.
    """

    def behind(heads: Iterable[str], leaders: Iterable[str]) -> dict[str, float]:
        best = max(accuracies[name] for name in leaders)
        return {name: np.exp(min(accuracies[name] - best, 0) / _ACCURACY_SCALE) for name in heads}

    by_pixel = behind(SPECTRAL | NEARBY, SPECTRAL | NEARBY)
    del by_pixel[min(reversed(BRIGHTNESS), key=accuracies.__getitem__)]
    scale = min(_MOST_PIXEL_WEIGHT / sum(by_pixel.values()), 1)
    return {name: scale * w for name, w in by_pixel.items()} | behind(CONTEXTUAL, SPECTRAL)


def _doubt(logits: Tensor) -> np.ndarray:
    return 1 - logits.softmax(1).amax(1).cpu().numpy()


def _smoothing(boundary_share: float, field_deficit: float) -> int:
    """Steps of diffusion, in proportion to the usual distance between the labels' boundaries."""
    steps = min(_MOST_SMOOTHING, max(0.3 / boundary_share - 1, 0))
    return round(steps * np.exp(-max(field_deficit - _USELESS_CONTEXT, 0) / _ACCURACY_SCALE))
