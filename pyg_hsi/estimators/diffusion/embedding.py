"""Place pixels in a few dimensions, by their spectra and as much context as the scene bears."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pyg_hsi.estimators.diffusion.features import FeatureSpace
from pyg_hsi.io.model_file import State

CONTEXTS = {
    "none": {"spectrum": 1.0, "shape": 0.7},
    "local": {"spectrum": 1.0, "shape": 0.7, "middle_spectrum": 1.0},
    "fields": {"spectrum": 0.65, "shape": 0.4, "field_spectrum": 0.6, "field": 0.95},
}
"""The weight of each feature, for each amount of spatial context."""

# A diffused feature is scaled as its source is, so it fades where diffusion wipes it out.
_SOURCES = {"middle_spectrum": "spectrum", "field_spectrum": "spectrum", "field": "middle"}
_DIMENSIONS = 12
_LEAST_COHERENCE = 1.35  # below this, neighbours are no more alike than chance makes them
_MOST_REMOVED = 5  # by deep diffusion, in units of the noise
_MOST_REMOVED_LOCALLY = 1.2  # more shows layers so thin that even shallow diffusion mixes them
_LEAST_KEPT = 0.15  # by deep diffusion, as a share of the variance

Features = Mapping[str, np.ndarray]


def feature_names(context: str) -> list[str]:
    """What an embedding with this context is fitted to. ``"auto"`` needs every context's."""
    names = [n for key, weights in CONTEXTS.items() if context in (key, "auto") for n in weights]
    return sorted({*names, *(_SOURCES.get(name, name) for name in names)})


def choose_context(
    space: FeatureSpace, pairs: tuple[np.ndarray, np.ndarray], sample: Features
) -> str:
    """Diffuse only as deeply as removes little more than noise, and leaves something."""
    if space.coherence < _LEAST_COHERENCE:
        return "none"
    steps = np.split(space.projection(pairs[0]) - space.projection(pairs[1]), 2, axis=1)[0]

    def removed(name: str) -> float:
        """What diffusion takes from the usual spectrum, in units of the noise."""
        width = sample[name].shape[1]
        noise = np.median(np.square(steps[:, :width]).sum(1)) / 2
        change = np.median(np.square(sample["spectrum"][:, :width] - sample[name]).sum(1))
        return float(change / max(noise, 1e-12))

    if (_spread(sample["field"]) / _spread(sample["middle"])) ** 2 > _LEAST_KEPT:
        return "fields" if removed("field_spectrum") < _MOST_REMOVED else "local"
    return "local" if removed("middle_spectrum") < _MOST_REMOVED_LOCALLY else "none"


class Scaler(NamedTuple):
    """Centres and weighs a feature, and shrinks outliers so that a few cannot claim a cluster."""

    centre: np.ndarray
    radius: float
    weight: float = 1.0

    @classmethod
    def fit(cls, x: np.ndarray, weight: float = 1.0) -> Scaler:
        centre = np.median(x, axis=0)
        distances = np.linalg.norm(x - centre, axis=1)
        return cls(centre, float(np.quantile(distances, 0.97) or distances.max() or 1), weight)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        x = x - self.centre
        reach = np.maximum(np.sqrt(np.einsum("nc,nc->n", x, x))[:, None] / self.radius, 1)
        x *= self.weight * (1 + np.log(reach) / 2) / reach
        return x


@dataclass(frozen=True, eq=False)
class Embedding:
    """The leading principal components of several weighted features."""

    scalers: dict[str, Scaler]
    axes: np.ndarray

    @classmethod
    def fit(cls, sample: Features, context: str) -> Embedding:
        """Fit to a sample of the ``feature_names`` of one of the ``CONTEXTS``."""
        scalers = {
            name: Scaler.fit(sample[name], weight / _spread(sample[_SOURCES.get(name, name)]))
            for name, weight in CONTEXTS[context].items()
        }
        x = np.hstack([scaler(sample[name]) for name, scaler in scalers.items()])
        axes = np.linalg.eigh(np.cov(x.T, bias=True)).eigenvectors
        return cls(scalers, axes[:, ::-1][:, :_DIMENSIONS].astype(np.float32))

    def __call__(self, features: Features) -> np.ndarray:
        ends = np.cumsum([len(scaler.centre) for scaler in self.scalers.values()])
        parts = zip(self.scalers.items(), np.split(self.axes, ends[:-1]))
        return np.sum([scaler(features[name]) @ axes for (name, scaler), axes in parts], axis=0)

    def state(self) -> State:
        scalers = {name: scaler._asdict() for name, scaler in self.scalers.items()}
        return {"scalers": scalers, "axes": self.axes}

    @classmethod
    def from_state(cls, state: State) -> Embedding:
        scalers = {name: Scaler(**fields) for name, fields in state["scalers"].items()}
        return cls(scalers, state["axes"])


def _spread(x: np.ndarray) -> float:
    return math.sqrt(Scaler.fit(x)(x).var(0).sum()) or 1
