"""DAPGNet as a classifier of scenes."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import torch

from pyg_hsi.data.scene import Scene
from pyg_hsi.estimators.patch.classifier import PatchClassifier
from pyg_hsi.estimators.training.classifier import Duration, NetworkClassifier
from pyg_hsi.nn.models.dapgnet import DAPGNet
from pyg_hsi.transforms.spectral import Projection, SpectralStatistics


@dataclass(eq=False, repr=False, kw_only=True)
class DAPGNetClassifier(PatchClassifier):
    """Prior-guided diffusion on a graph learned within each pixel's patch.

    Args:
        components: How many minimum-noise-fraction components the shallow encoder reads; None
            gives it the bands, as in the paper. The prior always reads the bands.
        epochs: By default 15, but at least 300 steps for few labels and at most 4,000 for many.
        paper: Use the paper's settings in place of our defaults, for all that you do not give.

    ``hidden_channels`` to ``lambda_spe`` are those of :class:`pyg_hsi.nn.DAPGNet`, and the other
    arguments those of :class:`PatchClassifier`.

    >>> model = DAPGNetClassifier(patch_size=3, epochs=1)
    >>> cube = np.random.default_rng(0).random((6, 6, 4))
    >>> model.fit(cube, np.arange(36).reshape(6, 6) % 3).predict(cube).shape
    (6, 6)
    """

    _duration = Duration(15, 300, 4000)
    _nodes_per_batch = 2**19  # a tile, whose priors the network then computes once
    _paper: ClassVar = {
        "components": None,
        "epochs": 50,
        "learning_rate": 1e-3,
        "schedule": "step",
        "augment": False,
        "repeat_rare": False,
    }
    network_: DAPGNet = field(init=False)

    network: None = field(default=None, init=False)
    patch_size: int = 15
    components: int | None = 40
    batch_size: int = 16
    learning_rate: float = 2e-3
    hidden_channels: int = 128
    prior_channels: int = 64
    num_layers: int = 2
    heads: int = 8
    k: int = 12
    use_prior: bool = True
    use_adaptive_graph: bool = True
    use_gate: bool = True
    lambda_aux: float = 0.3
    lambda_spe: float = 1e-4
    paper: bool = False

    def _check_settings(self) -> None:
        super()._check_settings()
        self._require("patch_size", 2, 31)  # the graph's cost grows with the fourth power
        for name in ("hidden_channels", "prior_channels", "num_layers", "heads", "k"):
            self._require(name, 1, 4096)
        for name in ("lambda_aux", "lambda_spe"):
            self._require(name, 0, whole=False)

    def _fit_projection(self, statistics: SpectralStatistics, scene: Scene) -> Projection:
        return NetworkClassifier._fit_projection(self, statistics, scene)  # all bands

    def _build_network(self, in_channels: int, num_classes: int) -> DAPGNet:
        components = self.components and min(self.components, in_channels)
        settings = self._settings_for(DAPGNet)
        settings["components"] = components
        return DAPGNet(in_channels, num_classes, **settings)

    def _initialise(self, statistics: SpectralStatistics) -> None:
        basis = self.network_.shallow.basis
        if basis is not None:
            to_input = self.projection_.matrix
            to_input = np.diag(to_input) if to_input.ndim == 1 else to_input
            to_components = statistics.mnf(basis.size(1), whiten=True).matrix
            basis.copy_(torch.from_numpy(np.linalg.solve(to_input, to_components)))
