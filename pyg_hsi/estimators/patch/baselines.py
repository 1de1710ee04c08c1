"""Published networks on patches, to compare with."""

from dataclasses import dataclass, field

from pyg_hsi.estimators.patch.classifier import PatchClassifier
from pyg_hsi.estimators.training.classifier import Duration
from pyg_hsi.nn.models.hybridsn import HybridSN
from pyg_hsi.nn.models.ssftt import SSFTT

_PLAIN_TRAINING = {
    "epochs": 100,
    "learning_rate": 1e-3,
    "schedule": "constant",
    "augment": False,
    "repeat_rare": False,
}


@dataclass(eq=False, repr=False, kw_only=True)
class SSFTTClassifier(PatchClassifier):
    """:class:`pyg_hsi.nn.SSFTT`, a transformer on a few learned tokens of each pixel's patch.

    Args:
        epochs: By default 20, but at least 300 steps for few labels and at most 5,000 for many.
        paper: Use the paper's settings in place of our defaults, for all that you do not give.

    The other arguments are those of :class:`PatchClassifier`.

    >>> SSFTTClassifier(paper=True, epochs=50).get_params()["batch_size"]
    64
    """

    _duration = Duration(20, 300, 5000)
    _paper = _PLAIN_TRAINING | {"batch_size": 64}

    network: None = field(default=None, init=False)
    patch_size: int = 13
    components: int | None = 30
    learning_rate: float = 2e-3
    weight_decay: float = 0.0
    augment: bool = False
    paper: bool = False

    def _check_settings(self) -> None:
        super()._check_settings()
        self._require("patch_size", 5)

    def _build_network(self, in_channels: int, num_classes: int) -> SSFTT:
        return SSFTT(in_channels, num_classes)


@dataclass(eq=False, repr=False, kw_only=True)
class HybridSNClassifier(PatchClassifier):
    """:class:`pyg_hsi.nn.HybridSN`, 3-D and then 2-D convolutions on each pixel's patch.

    Args:
        epochs: By default 15, but at least 250 steps for few labels and at most 2,500 for many.
        paper: Use the paper's settings in place of our defaults, for all that you do not give.

    The other arguments are those of :class:`PatchClassifier`.

    >>> HybridSNClassifier(paper=True).epochs
    100
    """

    _duration = Duration(15, 250, 2500)
    _paper = _PLAIN_TRAINING | {"batch_size": 256}

    network: None = field(default=None, init=False)
    patch_size: int = 25
    components: int | None = 30
    learning_rate: float = 2e-3
    weight_decay: float = 0.0
    augment: bool = False
    paper: bool = False

    def _check_settings(self) -> None:
        super()._check_settings()
        self._require("patch_size", 9)

    def _build_network(self, in_channels: int, num_classes: int) -> HybridSN:
        return HybridSN(in_channels, num_classes, self.patch_size)
