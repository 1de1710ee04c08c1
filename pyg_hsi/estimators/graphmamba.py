"""GraphMamba as a classifier of scenes."""

from pathlib import Path

from pyg_hsi.estimators.patch import Duration, PatchClassifier
from pyg_hsi.estimators.training import Schedule
from pyg_hsi.nn.models.graphmamba import GraphMamba


class GraphMambaClassifier(PatchClassifier):
    """A graph of prioritised tokens and cross-attention, read by a GRU, on each pixel's patch.

    Args:
        components: How many whitened principal components the network reads; a scene with fewer
            bands keeps them all.
        epochs: By default 20, but at least 300 steps for few labels and at most 8,000 for many.

    ``num_tokens`` to ``lambda_l2`` are those of :class:`pyg_hsi.nn.GraphMamba`, and the other
    arguments those of :class:`PatchClassifier`.
    """

    _duration = Duration(20, 300, 8000)

    def __init__(
        self,
        *,
        patch_size: int = 8,
        components: int | None = 15,
        num_tokens: int = 64,
        use_graph: bool = True,
        use_attention: bool = True,
        lambda_l2: float = 0.01,
        epochs: int | None = None,
        batch_size: int = 56,
        learning_rate: float = 3e-3,
        weight_decay: float = 0.0,
        schedule: Schedule = "cosine",
        augment: bool = True,
        checkpoint: str | Path | None = None,
        compile: bool = False,
        device: str | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.patch_size = patch_size
        self.components = components
        self.num_tokens = num_tokens
        self.use_graph = use_graph
        self.use_attention = use_attention
        self.lambda_l2 = lambda_l2
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.schedule = schedule
        self.augment = augment
        self.checkpoint = checkpoint
        self.compile = compile
        self.device = device
        self.random_state = random_state

    def _check_settings(self) -> None:
        super()._check_settings()
        self._require("num_tokens", 1)
        self._require("lambda_l2", 0, whole=False)

    def _build_network(self, in_channels: int, num_classes: int) -> GraphMamba:
        return GraphMamba(
            in_channels,
            num_classes,
            num_tokens=self.num_tokens,
            use_graph=self.use_graph,
            use_attention=self.use_attention,
            lambda_l2=self.lambda_l2,
        )
