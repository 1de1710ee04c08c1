"""Each pixel's features at several depths of diffusion, computed on one tile at a time."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from threading import Lock
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.index import index2ptr
from torch_geometric.utils import scatter, segment

from pyg_hsi.data.graph import grid_edges
from pyg_hsi.data.scene import Scene
from pyg_hsi.data.windows import Window
from pyg_hsi.io.model_file import State
from pyg_hsi.nn.coarsen import coarsen
from pyg_hsi.nn.conv.diffusion_conv import DiffusionConv
from pyg_hsi.transforms.distances import edge_distances
from pyg_hsi.transforms.spectral import Projection, SpectralStatistics

_COMPONENTS = 32
_STRONG_COMPONENTS, _ANGLE_COMPONENTS = 8, 12
_SHARPNESS = 0.7, 0.4
_WEAKEST_EDGE = 1e-12  # above 0, so that a wild pixel takes its neighbours' values
_SOFT_EDGES = 0.2  # the power of the weights that lets noise through, but no true boundary
_TEXTURE_COMPONENTS, _TEXTURE_STEPS, _TEXTURE_FLOOR = 4, 24, 0.05
_FINGERPRINT = 16
_TILE = 384
_READING = Lock()  # tiles are diffused in threads, which the readers of files do not expect

_COARSE = ("wide", "field", "field_spectrum", "fingerprint", "position")
# How many pixels of context each feature needs for a tile's edge to leave no seam.
_MARGINS = {"near": 4, "middle": 12, "texture": 12, "middle_spectrum": 12, "far": 24}
_MARGINS |= dict.fromkeys(_COARSE, 48)


class Tile(NamedTuple):
    """A window's projected spectra, with the margin that gives them their context."""

    window: Window
    outer: Window
    values: np.ndarray
    valid: np.ndarray


@dataclass(frozen=True, eq=False)
class FeatureSpace:
    """What is fitted once for all tiles: the spectral projection and the scales of its edges."""

    projection: Projection
    """To principal components of the standardised bands, then as many MNF components."""
    spread: np.ndarray
    """The standard deviation of each."""
    origin: np.ndarray
    """Where a spectrum of zeros lies among the principal components, and how far from them."""
    steps: np.ndarray
    """The median squared step between neighbours, in each of the two edge metrics."""

    @classmethod
    def fit(cls, pairs: tuple[np.ndarray, np.ndarray], gain_error: float = 0.0) -> FeatureSpace:
        """Fit to what ``sample_neighbours`` gives.

        A change of gain by ``gain_error`` counts as noise, so that no MNF component magnifies it.
        """
        statistics = SpectralStatistics.from_pairs(*pairs)
        drift = gain_error * statistics.mean
        statistics = replace(statistics, noise=statistics.noise + np.outer(drift, drift))
        parts = statistics.pca(_COMPONENTS, standardise=True), statistics.mnf(_COMPONENTS)
        matrix = np.concatenate([part.matrix for part in parts], axis=1)
        projection = Projection(parts[0].mean, matrix)
        variance = np.einsum("bc,bc->c", matrix, statistics.covariance @ matrix)
        # Components that hold only rounding error must not be blown up to the size of the others.
        floor = np.repeat([1e-6 * variance[0] or 1.0, 1e-2], len(variance) // 2)
        spread = np.sqrt(np.maximum(variance, floor)).astype(np.float32)
        here, there = (_edge_metrics(torch.from_numpy(projection(side)), spread) for side in pairs)
        steps = [(a - b).square().sum(1) for a, b in zip(here, there)]
        medians = [float(step[step > 0].median()) if step.any() else 1.0 for step in steps]
        origin = parts[0](np.zeros_like(projection.mean))
        length = np.square(statistics.standardise()(np.zeros_like(projection.mean))).sum()
        origin = np.append(origin, np.sqrt(max(length - np.square(origin).sum(), 0)))
        return cls(projection, spread, origin.astype(np.float32), np.array(medians, np.float32))

    def state(self) -> State:
        return vars(self) | {"projection": vars(self.projection)}

    @classmethod
    def from_state(cls, state: State) -> FeatureSpace:
        projection = Projection(**state["projection"])
        return cls(projection, state["spread"], state["origin"], state["steps"])

    @property
    def coherence(self) -> float:
        """The smoothest component's variance over its noise: 1 if neighbours are unrelated."""
        return float(self.spread[len(self.spread) // 2]) ** 2

    def strong_components(self, spectra: np.ndarray) -> np.ndarray:
        """The leading MNF components, in which ``steps[0]`` is measured."""
        return self.projection(spectra)[:, len(self.spread) // 2 :][:, :_STRONG_COMPONENTS]

    def read(self, scene: Scene, window: Window, features: Iterable[str], margin: int = 0) -> Tile:
        """Read a window with the margin that the named features need, or ``margin`` if more."""
        outer = window.grow(max(margin, *(_MARGINS.get(name, 0) for name in features)), scene.shape)
        with _READING:
            return Tile(window, outer, self.projection.read(scene, outer), scene.valid[outer])


def tiles(scene: Scene) -> list[Window]:
    """Equal tiles, as few as keep each within the size that bounds memory."""
    if scene.height * scene.width <= _TILE**2:
        return [Window.whole(scene.shape)]
    return Window.whole(scene.shape).equal_tiles(_TILE)


def smoothing_margin(steps: int) -> int:
    """How far ``TileFeatures.smooth`` carries a value: three standard deviations of its walk."""
    return min(steps, math.ceil(1.5 * math.sqrt(steps)) + 1)


class TileFeatures:
    """The graph of a tile's valid pixels, and the features on it, each computed when first used."""

    def __init__(
        self, space: FeatureSpace, tile: Tile, device: torch.device, scene: int = 0
    ) -> None:
        self.space, self.tile, self.scene = space, tile, scene
        self.valid = torch.tensor(tile.valid, device=device)
        values = tile.values.reshape(tile.valid.size, -1)
        values = values if tile.valid.all() else values[tile.valid.ravel()]
        self.values = torch.from_numpy(values).to(device)

    def nodes(self, rows: np.ndarray, columns: np.ndarray) -> Tensor:
        """The nodes of valid pixels, given from the corner of the tile's window."""
        numbers = self.tile.valid.cumsum().reshape(self.tile.valid.shape) - 1
        inner = numbers[self.tile.window.within(self.tile.outer)]
        return torch.from_numpy(inner[rows, columns]).to(self.values.device)

    def get(self, name: str, nodes: Tensor) -> Tensor:
        """The rows of one feature for some nodes."""
        if name in _COARSE:
            nodes = self._coarse[0].index_select(0, nodes)
        rows = getattr(self, f"_{name}").index_select(0, nodes)
        if name == "balanced":
            rows *= rows.new_tensor(self.space.spread[: rows.size(1)] ** -0.5)
        if name == "shape":
            rows = F.normalize(F.pad(rows, (0, 1)) - rows.new_tensor(self.space.origin))
        return rows

    def smooth(self, x: Tensor, steps: int) -> Tensor:
        """Diffuse ``[nodes, channels]`` across all but the clear boundaries."""
        edge_index, weight = self._graph
        return _diffusion(steps)(x, edge_index, weight**_SOFT_EDGES)

    @property
    def _spectrum(self) -> Tensor:
        return self.values.chunk(2, dim=1)[0]

    _balanced = _shape = _spectrum

    @property
    def _denoised(self) -> Tensor:
        return self.values.chunk(2, dim=1)[1]

    @cached_property
    def _graph(self) -> tuple[Tensor, Tensor]:
        edge_index = grid_edges(self.valid, neighbors=4)
        metrics = _edge_metrics(self.values, self.space.spread)
        scaled = [x * float(k) ** 0.5 for x, k in zip(metrics, _SHARPNESS / self.space.steps)]
        distance = edge_distances(torch.cat(scaled, dim=1), edge_index)
        return edge_index, distance.clamp_max_(-np.log(_WEAKEST_EDGE)).neg_().exp_()

    @cached_property
    def _near(self) -> Tensor:
        return _diffusion(4)(self._denoised.contiguous(), *self._graph)

    @cached_property
    def _middle(self) -> Tensor:
        return _diffusion(32)(_direction(_white(self.values, self.space.spread)), *self._graph)

    @cached_property
    def _middle_spectrum(self) -> Tensor:
        return _diffusion(32)(self._spectrum[:, :_STRONG_COMPONENTS].contiguous(), *self._graph)

    @cached_property
    def _far(self) -> Tensor:
        return _diffusion(128)(self._middle, *self._graph)

    @cached_property
    def _texture(self) -> Tensor:
        """The log of the usual step between neighbours nearby, in the leading MNF components."""
        (source, target), x = self._graph[0], self._denoised[:, :_TEXTURE_COMPONENTS].contiguous()
        steps = x.index_select(0, source).sub_(x.index_select(0, target)).abs_()
        roughness = segment(steps, index2ptr(target, len(x)), reduce="mean")
        return self.smooth(roughness, _TEXTURE_STEPS).clamp_min_(0).add_(_TEXTURE_FLOOR).log_()

    @cached_property
    def _coarse(self) -> tuple[Tensor, Tensor, Tensor]:
        return coarsen(*self._graph, len(self.values))

    def _deep(self, x: Tensor, steps: int = 768) -> Tensor:
        """Many steps of diffusion, on a coarse graph with a third of the nodes."""
        (_, target), weight = self._graph
        group, *graph = self._coarse
        degree = scatter(weight, target, dim_size=len(x))[:, None] + _WEAKEST_EDGE
        return _diffusion(steps)(scatter(degree * x, group) / scatter(degree, group), *graph)

    @cached_property
    def _wide(self) -> Tensor:
        return self._deep(self._middle, 128)

    @cached_property
    def _field(self) -> Tensor:
        return self._deep(self._middle)

    @cached_property
    def _field_spectrum(self) -> Tensor:
        return self._deep(self._spectrum)

    @cached_property
    def _place(self) -> Tensor:
        """Diffused coordinates, and diffused noise: pixels that a walk joins share both."""
        corner = torch.tensor([self.tile.outer.top, self.tile.outer.left], device=self.valid.device)
        position = self.valid.nonzero() + corner
        row, column = position.T
        noise = _noise().to(position.device)
        # A hash of the place, so that every tile draws the same noise for a pixel.
        draw = ((row + 7919 * self.scene) * 1_000_003 + column) * 48_271 % 2_147_483_647
        draw = draw * draw % 2_147_483_647 % len(noise)
        return self._deep(torch.cat([noise[draw], position], dim=1))

    @cached_property
    def _fingerprint(self) -> Tensor:
        return F.normalize(self._place[:, :_FINGERPRINT])

    @property
    def _position(self) -> Tensor:
        return self._place[:, _FINGERPRINT:]


def _white(values: Tensor, spread: np.ndarray, count: int = _COMPONENTS) -> Tensor:
    """The leading MNF components, in units of their spread."""
    chosen = slice(len(spread) // 2, len(spread) // 2 + count)
    return values[:, chosen] / values.new_tensor(spread[chosen])


def _edge_metrics(values: Tensor, spread: np.ndarray) -> tuple[Tensor, Tensor]:
    """One metric sees strong boundaries; the other, faint changes in the spectrum's shape."""
    strong = values[:, len(spread) // 2 :][:, :_STRONG_COMPONENTS]
    return strong, _direction(_white(values, spread, _ANGLE_COMPONENTS))


def _direction(white: Tensor) -> Tensor:
    """Scale rows to about unit length, so that no extreme pixel outweighs its neighbours.

    With few components length is information too, and the constant keeps it.
    """
    constant = max(_ANGLE_COMPONENTS - white.size(1), 1e-6)
    return white * (white.square().sum(1, keepdim=True) + constant).rsqrt()


@cache
def _diffusion(steps: int) -> DiffusionConv:
    return DiffusionConv(steps, chebyshev=True)


@cache
def _noise() -> Tensor:
    # Saved models depend on these values, and only the legacy generator's never change.
    table = np.random.RandomState(0).standard_normal((4093, _FINGERPRINT))
    return torch.from_numpy(table).float()
