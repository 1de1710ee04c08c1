"""Published networks on superpixels, to compare with."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from sklearn.covariance import ledoit_wolf
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.nn import GCN

from pyg_hsi.data.graph import SceneGraph
from pyg_hsi.data.labels import Labels
from pyg_hsi.data.scene import Scene
from pyg_hsi.estimators.graph.classifier import GraphClassifier
from pyg_hsi.estimators.graph.task import GraphTask
from pyg_hsi.estimators.training.classifier import Duration
from pyg_hsi.nn.models.cegcn import CEGCN
from pyg_hsi.transforms.spectral import Projection, SpectralStatistics

_MOST_SPECTRA = 50_000  # for the discriminants


@dataclass(eq=False, repr=False, kw_only=True)
class SuperpixelGCNClassifier(GraphClassifier):
    """Two ``GCNConv`` layers on the mean spectra of SLIC superpixels.

    Args:
        hidden_channels: The width between the layers.

    The other arguments are those of :class:`GraphClassifier`.

    >>> codes = np.repeat([[1] * 12 + [2] * 12], 12, axis=0)
    >>> cube = codes[..., None] + np.random.default_rng(0).normal(0, 0.1, (12, 24, 4))
    >>> SuperpixelGCNClassifier(superpixel_size=9, epochs=20).fit(cube, codes).score(cube, codes)
    1.0
    """

    network: None = field(default=None, init=False)
    hidden_channels: int = 128

    def _check_settings(self) -> None:
        super()._check_settings()
        self._require("hidden_channels", 1, 4096)

    def _build_network(self, in_channels: int, num_classes: int) -> nn.Module:
        return GCN(in_channels, self.hidden_channels, 2, num_classes)


@dataclass(eq=False, repr=False, kw_only=True)
class CEGCNClassifier(GraphClassifier):
    """:class:`pyg_hsi.nn.CEGCN`: convolutions on pixels beside graph layers on superpixels.

    SLIC cuts the superpixels from the linear discriminants of the training labels.

    Args:
        epochs: By default 200, but at most 1,000 steps.
        paper: Use the paper's settings in place of our defaults, for all that you do not give.

    The other arguments are those of :class:`GraphClassifier`.

    >>> CEGCNClassifier(paper=True).epochs
    600
    """

    _duration = Duration(200, 200, 1000)
    _paper: ClassVar = {
        "superpixel_size": 100,
        "epochs": 600,
        "learning_rate": 5e-4,
        "weight_decay": 0.0,
        "schedule": "constant",
    }

    network: None = field(default=None, init=False)
    graph: None = field(default=None, init=False)
    learning_rate: float = 3e-3
    weight_decay: float = 3.0  # AdamW multiplies it by the rate, so a step takes off 1% at most
    paper: bool = False

    def _build_network(self, in_channels: int, num_classes: int) -> nn.Module:
        return CEGCN(in_channels, num_classes)

    def _task(
        self, scenes: list[Scene], train: list[Labels], validation: list[Labels]
    ) -> GraphTask:
        step = sum(one.counts().sum() for one in train) // _MOST_SPECTRA + 1
        pixels = [tuple(axis[::step] for axis in one.labelled.nonzero()) for one in train]
        x = np.concatenate([scene.spectra(*where) for scene, where in zip(scenes, pixels)])
        y = np.concatenate([one.index[where] for one, where in zip(train, pixels)])
        self.segmentation_ = _discriminants(x.astype(float), y)
        return super()._task(scenes, train, validation)

    def _build_graph(self, pixels: SceneGraph, spectra: np.ndarray) -> tuple[Data, Tensor]:
        superpixels = self._superpixels(pixels, spectra)
        x, segments = pixels.x[:, :-2].contiguous(), superpixels.node_map()
        return Data(x, superpixels.edge_index, segments=segments), pixels.node_map()


def _discriminants(x: np.ndarray, y: np.ndarray) -> Projection:
    """Fisher's linear discriminants of spectra ``x``, scaled together to a total variance of 1."""
    _, y = np.unique(y, return_inverse=True)
    means = np.stack([x[y == place].mean(axis=0) for place in range(y.max() + 1)])
    within, _ = ledoit_wolf(x - means[y], assume_centered=True)
    # They are the minimum noise fraction components if the spread within classes is the noise.
    total = np.cov(means[y], rowvar=False) + within
    found = SpectralStatistics(x.mean(axis=0), total, within).mnf(max(len(means) - 1, 1))
    return Projection(found.mean, found.matrix / np.float32(np.sqrt(found(x).var(axis=0).sum())))
