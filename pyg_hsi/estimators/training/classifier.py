"""What the classifiers that train a network share: settings, validation, history and saving."""

import math
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self, get_args

import numpy as np
import torch
from torch import nn

from pyg_hsi.data.labels import Labels
from pyg_hsi.data.scene import Scene
from pyg_hsi.data.splits import split
from pyg_hsi.errors import InputError
from pyg_hsi.estimators.base import Classifier
from pyg_hsi.estimators.training.checkpoint import Checkpoint, identify, to_arrays, to_tensors
from pyg_hsi.estimators.training.device import resolve_device, seeded
from pyg_hsi.estimators.training.loop import Plan, Schedule, Task, Trainer
from pyg_hsi.estimators.training.parallel import ranks
from pyg_hsi.io.model_file import State
from pyg_hsi.signatures import parameters_of
from pyg_hsi.transforms.spectral import Projection, SpectralStatistics

_VALIDATION = 0.2  # if only patience is given


class Duration(NamedTuple):
    """How long to train when ``epochs`` is not given: so many epochs, within limits on steps."""

    epochs: int
    fewest_steps: int
    most_steps: int


@dataclass(eq=False, repr=False)
class NetworkClassifier(Classifier):
    """The base of ``PatchClassifier`` and ``GraphClassifier``, which describe its settings.

    A subclass gives the ``_task`` that trains its network, and maps tiles.
    """

    _duration: ClassVar[Duration]
    _paper: ClassVar[Mapping[str, object]] = {}
    """The settings that a subclass's ``paper=True`` stands for."""
    network_: nn.Module = field(init=False)

    network: Callable[[int, int], nn.Module] | None = None
    _: KW_ONLY
    epochs: int | None = None
    learning_rate: float = 1e-3
    weight_decay: float = 1e-4
    schedule: Schedule = "cosine"
    validation: float | str | None = None
    patience: int | None = None
    checkpoint: str | Path | None = None
    compile: bool = False
    device: str | None = None
    random_state: int | None = 0

    def __new__(cls, *_: object, **given: object) -> Self:
        model = super().__new__(cls)
        if given.get("paper"):  # only here can a default be told from a setting that equals it
            vars(model)["_given"] = given
        return model

    def __post_init__(self) -> None:
        self.set_params(**self.__dict__.pop("_given", {}))

    def set_params(self, **settings: object) -> Self:
        """Change ``settings``. ``paper=True`` also gives the others their paper's values."""
        return super().set_params(**{**(self._paper if settings.get("paper") else {}), **settings})

    def describe(self) -> Mapping[str, object]:
        """Facts about the fit, for reports: the ``training_steps``, and any validation scores."""
        facts: dict[str, object] = {"training_steps": self.steps_}
        if "validation_loss" in self.history_:
            kept = np.argmin(self.history_["validation_loss"]) if self.patience else -1
            facts |= {key: values[kept] for key, values in self.history_.items()}
        return facts

    def _task(self, scenes: list[Scene], train: list[Labels], validation: list[Labels]) -> Task:
        """The new network with its samples. ``validation`` may have no labelled pixel."""
        raise NotImplementedError

    def _build_network(self, in_channels: int, num_classes: int) -> nn.Module:
        return self._network_class()(in_channels, num_classes)

    def _network_class(self) -> Callable[..., nn.Module]:
        if isinstance(self.network, nn.Module) or not callable(self.network):
            raise InputError(
                "Give the network's class, to be built as network(in_channels, num_classes): "
                f"{type(self).__name__}(MyNetwork). A model file holds no code, so it needs "
                "load_model(path, network=MyNetwork), or predict --network my_package:MyNetwork."
            )
        return self.network

    def _settings_for(self, network: type[nn.Module]) -> dict[str, Any]:
        """The settings that the network's constructor takes under the same names."""
        known = parameters_of(network)
        return {key: value for key, value in self.get_params().items() if key in known}

    def _fit_projection(self, statistics: SpectralStatistics, scene: Scene) -> Projection:
        """Standardise the bands, and sort them by wavelength if the file has not."""
        projection = statistics.standardise()
        if scene.wavelengths is None or (np.diff(scene.wavelengths[scene.good_bands]) >= 0).all():
            return projection
        order = scene.wavelengths[scene.good_bands].argsort(kind="stable")
        return Projection(projection.mean, np.diag(projection.matrix)[:, order])

    def _initialise(self, statistics: SpectralStatistics) -> None:
        """Take from the scenes' statistics what the new network or its input needs."""

    def _check_settings(self) -> None:
        self._require("learning_rate", 1e-12, 1e30, whole=False)
        self._require("weight_decay", 0, 1e30, whole=False)
        for name in ("epochs", "patience"):
            if getattr(self, name) is not None:
                self._require(name, 1)
        if self.schedule not in get_args(Schedule.__value__):
            known = ", ".join(get_args(Schedule.__value__))
            raise InputError(f"There is no schedule {self.schedule!r}. Choose from {known}.")

    def _fit(self, scenes: list[Scene], labels: list[Labels]) -> None:
        self._check_settings()
        seed, device = self._seed(), resolve_device(self.device)
        share = _VALIDATION if self.validation is None and self.patience else self.validation
        train, validation = hold_out(labels, share, seed)
        statistics = SpectralStatistics.of(scenes, seed)
        self.projection_ = self._fit_projection(statistics, scenes[0])
        with seeded(device, seed):
            self._new_network()
            self._initialise(statistics)
            task = self._task(scenes, train, validation)
        rates = self.learning_rate, self.weight_decay, self.schedule
        plan = Plan(self._steps(task), *rates, seed, self.patience, self.compile)
        progress = Trainer(task, plan).run(self._checkpoint(scenes, labels, seed))
        self.steps_, self.history_ = progress.steps, progress.history

    def _new_network(self) -> None:
        network = self._build_network(self.projection_.channels, len(self.class_table_))
        self.network_ = network.to(resolve_device(self.device)).eval()

    @property
    def _device(self) -> torch.device:
        return next(self.network_.parameters()).device

    def _steps(self, task: Task) -> int:
        epochs, fewest, most = self._duration
        steps = math.ceil((self.epochs or epochs) * len(task.samples) / task.batch_size)
        return min(max(steps, fewest), most) if self.epochs is None else steps

    def _checkpoint(
        self, scenes: list[Scene], labels: list[Labels], seed: int
    ) -> Checkpoint | None:
        if self.checkpoint is None:
            return None
        settings = self.get_params(deep=False) | dict.fromkeys(["network", "checkpoint", "device"])
        run = repr(settings), seed, ranks()[1], labels, identify(self.network_, scenes)
        return Checkpoint(self.checkpoint, run)

    def _state(self) -> State:
        return {
            "network": to_arrays(self.network_.state_dict()),
            "projection": vars(self.projection_),
            "steps": self.steps_,
            "history": self.history_,
        }

    def _restore(self, state: State) -> None:
        self._check_settings()
        self.projection_, self.steps_ = Projection(**state["projection"]), state["steps"]
        self.history_ = state.get("history", {})  # format 1 has none
        with torch.random.fork_rng([]):
            self._new_network()
        try:
            self.network_.load_state_dict(to_tensors(state["network"]))
        except RuntimeError as error:
            raise InputError(
                f"The stored weights do not fit {type(self.network_).__name__}. Load the model "
                "with the network and settings that it was trained with."
            ) from error


def hold_out(
    labels: list[Labels], validation: float | str | None, seed: int
) -> tuple[list[Labels], list[Labels]]:
    """Divide labels into those to train on and those to validate on. Every class trains.

    >>> labels = [Labels.from_codes(np.repeat([[1], [2]], 10, axis=1))]
    >>> [part[0].counts().tolist() for part in hold_out(labels, "20%", seed=0)]
    [[8, 8], [2, 2]]
    """
    if not validation:
        return labels, [one.where(np.array(False)) for one in labels]
    kind, _, amount = str(validation).strip().rpartition(":")
    try:
        percent = float(amount[:-1]) if amount.endswith("%") else 100 * float(amount)
    except ValueError:
        percent = math.nan
    if not 0 < percent < 100 or kind not in ("", "random", "blocks", "regions", "scenes"):
        raise InputError(
            "validation must be the share of the training labels to hold out, such as 0.2, 20%, "
            f"blocks:20%, regions:20% or scenes:20%; got {validation!r}."
        )
    train, held = split(labels, f"{kind or 'random'}:{100 - percent:f}%", seed)
    if not any(one.labelled.any() for one in held):
        raise InputError(
            f"validation={validation} holds out none of these labels. Give a larger share or more "
            "labels, or train without validation and patience."
        )
    return train, held
