"""GraphMamba as a classifier of scenes."""

from dataclasses import dataclass, field
from typing import ClassVar

from pyg_hsi.estimators.patch.classifier import PatchClassifier
from pyg_hsi.estimators.training.classifier import Duration
from pyg_hsi.nn.models.graphmamba import GraphMamba


@dataclass(eq=False, repr=False, kw_only=True)
class GraphMambaClassifier(PatchClassifier):
    """A graph of prioritised tokens and cross-attention, read by a GRU, on each pixel's patch.

    Args:
        components: How many whitened principal components the network reads; a scene with fewer
            bands keeps them all.
        epochs: By default 20, but at least 300 steps for few labels and at most 8,000 for many.
        paper: Use the paper's settings in place of our defaults, for all that you do not give.

    ``num_tokens`` to ``lambda_l2`` are those of :class:`pyg_hsi.nn.GraphMamba`, and the other
    arguments those of :class:`PatchClassifier`.

    >>> import numpy as np
    >>> model = GraphMambaClassifier(patch_size=3, epochs=1)
    >>> cube = np.random.default_rng(0).random((6, 6, 4))
    >>> model.fit(cube, np.arange(36).reshape(6, 6) % 3).predict(cube).shape
    (6, 6)
    """

    _duration = Duration(20, 300, 8000)
    _nodes_per_batch = 2**15
    _paper: ClassVar = {
        "epochs": 50,
        "learning_rate": 1e-3,
        "schedule": "constant",
        "augment": False,
        "repeat_rare": False,
    }

    network: None = field(default=None, init=False)
    patch_size: int = 8
    components: int | None = 15
    batch_size: int = 56
    learning_rate: float = 3e-3
    weight_decay: float = 0.0
    num_tokens: int = 64
    use_graph: bool = True
    use_attention: bool = True
    lambda_l2: float = 0.01
    paper: bool = False

    def _check_settings(self) -> None:
        super()._check_settings()
        self._require("num_tokens", 1)
        self._require("lambda_l2", 0, whole=False)

    def _build_network(self, in_channels: int, num_classes: int) -> GraphMamba:
        return GraphMamba(in_channels, num_classes, **self._settings_for(GraphMamba))
