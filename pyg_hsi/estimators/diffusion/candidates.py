"""The heads that validation chooses among: each a mixture of features, and how it is fitted."""

from typing import NamedTuple

import torch

from pyg_hsi.estimators.diffusion.heads import Features, Head, KernelHead, LinearHead


class Candidate(NamedTuple):
    """An unfitted head."""

    mixture: dict[str, float]
    """Each feature's share of the distance between pixels."""
    ridge: float | None = 0.003
    """Large where labels are noisy or pixels mixed; ``None`` for linear discriminant analysis."""

    def build(self, landmarks: Features) -> Head:
        if self.ridge is None:
            return LinearHead(list(self.mixture), torch.empty(0), torch.empty(0))
        return KernelHead.on(landmarks, self.mixture, self.ridge)


#: A pixel's brightness is either signal or shading, so only the better of these two is used.
BRIGHTNESS = {
    "regularised PCA": Candidate({"balanced": 1}, ridge=0.5),
    "regularised shape": Candidate({"shape": 1}, ridge=0.03),
}
#: For new ground, from a pixel's own spectrum.
SPECTRAL = BRIGHTNESS | {"linear": Candidate({"spectrum": 1, "denoised": 1}, ridge=None)}
#: For new ground, from its next neighbours too, which takes out noise and keeps small things.
NEARBY = {"depth 4 and shape": Candidate({"near": 1, "shape": 0.5}, ridge=0.1)}
#: For new ground, from the field that it lies in.
CONTEXTUAL = {
    "field": Candidate({"middle": 0.6, "field": 1}, ridge=0.01),
    "spectrum, field and texture": Candidate(
        {"denoised": 1, "shape": 0.5, "field": 0.7, "texture": 0.4}, ridge=0.1
    ),
}
ANYWHERE = SPECTRAL | NEARBY | CONTEXTUAL
#: For pixels among scattered labels, where a pixel's position tells much.
LOCAL = {
    "spectrum": Candidate({"spectrum": 1}),
    "stiff spectrum": Candidate({"spectrum": 1}, ridge=0.5),
    "spectral shape": Candidate({"shape": 1}),
    "stiff shape": Candidate({"shape": 1}, ridge=0.5),
    "balanced spectrum": Candidate({"balanced": 1}, ridge=0.1),
    "denoised spectrum": Candidate({"denoised": 1}),
    "depth 4": Candidate({"near": 1}),
    "depth 32": Candidate({"middle": 1}),
    "depth 160": Candidate({"wide": 1}),
    "depth 4 and field": Candidate({"near": 1, "field": 1}),
    "depth 32 and field": Candidate({"middle": 0.6, "field": 1}),
    "depth 160 and place": Candidate(
        {"wide": 1, "field": 0.6, "fingerprint": 0.2, "position": 0.4}
    ),
    "field and place": Candidate({"middle": 0.35, "field": 1, "fingerprint": 0.3, "position": 0.4}),
}


def features_needed(scattered: bool) -> list[str]:
    """The features that the candidates read, for labels that are ``scattered`` or are not."""
    candidates = ANYWHERE | (LOCAL if scattered else {})
    return sorted({name for one in candidates.values() for name in one.mixture})
