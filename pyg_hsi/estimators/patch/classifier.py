"""Classify each pixel by a network that sees the patch around it."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, get_args

import numpy as np
import torch
import torch_geometric.nn
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from pyg_hsi.data.labels import Labels
from pyg_hsi.data.patch_grid import MAX_PATCH_SIZE, PatchGrid
from pyg_hsi.data.patches import PatchDataset
from pyg_hsi.data.scene import Scene, SceneLike, as_scene
from pyg_hsi.data.windows import Window
from pyg_hsi.errors import InputError
from pyg_hsi.estimators.base import Classifier
from pyg_hsi.estimators.training.checkpoint import Checkpoint, identify, to_arrays, to_tensors
from pyg_hsi.estimators.training.device import mixed_precision, resolve_device, seeded
from pyg_hsi.estimators.training.loop import Recipe, Schedule, Trainer, epoch_samples, logits_of
from pyg_hsi.estimators.training.parallel import ranks
from pyg_hsi.io.model_file import State
from pyg_hsi.transforms.spectral import Projection, SpectralStatistics

# A tile's side times the patch size. Larger tiles share more pixels, and take more memory.
_CPU_TILE_SPAN = 512
_GPU_TILE_SPAN = 1440
_GPU_BATCH_FACTOR = 16  # times as many patches predicted at once as on a CPU


class Duration(NamedTuple):
    """How long to train when ``epochs`` is not given: so many epochs, within limits on steps."""

    epochs: int
    fewest_steps: int
    most_steps: int


class _Tile(NamedTuple):
    spectra: np.ndarray
    valid: np.ndarray
    core: Window
    """Where the tile lies within ``spectra`` and ``valid``, which include its margin."""


@dataclass(eq=False, repr=False)
class PatchClassifier(Classifier):
    """Train any PyG network on the patch around each pixel.

    Args:
        network: A class, built as ``network(in_channels, num_classes)`` and called on a ``Batch``
            of patches to give one row of logits for each. It is trained on its method
            ``loss(batch, y)`` if it has one, and else on the cross-entropy. A model file holds
            its weights but not its code, so give it again as ``load_model(path, network=...)``.
        patch_size: The side of a patch, odd or even.
        components: How many whitened principal components the network reads; by default it reads
            all bands, standardised and in order of wavelength.
        epochs: Passes over the training pixels. By default 30, but at least 300 steps for few
            labels, and at most 5,000 for many.
        batch_size: Patches per step, over all processes.
        learning_rate: AdamW's highest rate.
        weight_decay: AdamW's decay.
        schedule: ``cosine`` after a warm-up, ``step`` (x 0.7 every 10 epochs) or ``constant``.
        augment: Flip and turn the training patches at random.
        checkpoint: A folder in which training keeps its state. The same fit, run again, goes on
            from there; a fit with other settings or data does not.
        compile: Train through ``torch.compile``.
        device: By default a GPU, with bfloat16 autocast, if torch can use one.
        random_state: The seed. On a CPU one seed gives one model.

    Attributes:
        network_: The trained network.
        projection_: The map from a scene's bands to the network's input.

    >>> from pyg_hsi.nn import GraphMamba
    >>> model = PatchClassifier(GraphMamba, patch_size=3, epochs=1)
    >>> cube = np.random.default_rng(0).random((6, 6, 4))
    >>> model.fit(cube, np.arange(36).reshape(6, 6) % 3).predict(cube).shape
    (6, 6)
    """

    _duration: ClassVar[Duration] = Duration(30, 300, 5000)
    _nodes_per_batch: ClassVar[int] = 2**14  # when predicting
    network_: nn.Module = field(init=False)

    network: Callable[[int, int], nn.Module] | None = None
    _: KW_ONLY
    patch_size: int = 9
    components: int | None = None
    epochs: int | None = None
    batch_size: int = 32
    learning_rate: float = 1e-3
    weight_decay: float = 1e-4
    schedule: Schedule = "cosine"
    augment: bool = True
    checkpoint: str | Path | None = None
    compile: bool = False
    device: str | None = None
    random_state: int | None = 0

    def describe(self) -> Mapping[str, object]:
        """Facts about the fit, for reports: the number of ``training_steps``."""
        return {"training_steps": self.steps_}

    def embed(self, scene: SceneLike, rows: ArrayLike, columns: ArrayLike) -> np.ndarray:
        """What enters the network's last linear layer, as ``[pixels, features]``.

        The pixels are the valid ones of ``scene`` at ``rows`` and ``columns``. Where that layer
        works on nodes, its inputs are averaged over the patch.
        """
        check_is_fitted(self, "class_table_")
        view = self.band_profile_.match(as_scene(scene))
        rows, columns = np.asarray(rows, int), np.asarray(columns, int)
        inside = (rows >= 0) & (rows < view.height) & (columns >= 0) & (columns < view.width)
        if not (inside.size and inside.all() and view.valid[rows, columns].all()):
            raise InputError(f"Give the rows and columns of valid pixels of {view.name}.")
        pixels, place = np.unique(rows * view.width + columns, return_inverse=True)
        chosen = np.zeros(view.shape[:2], bool)
        chosen.flat[pixels] = True
        dataset = self._dataset([view], [Labels.from_codes(chosen)])
        parts = torch.arange(len(pixels)).split(self._patches_per_batch)
        features = [self._last_linear_input(*dataset.cut(part.numpy())[:2]) for part in parts]
        return torch.cat(features).float().numpy(force=True)[place]

    def count_flops(self) -> int:
        """The floating-point operations that classify one patch on its own.

        Matrix products, convolutions and attention are counted, with a multiply-add as two.
        """
        index = torch.arange(self.patch_size**2, device=self._device).view(1, self.patch_size, -1)
        spectra = torch.ones(index.numel(), self.projection_.channels, device=self._device)
        with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
            logits_of(self.network_.eval(), spectra, index)
        return counter.get_total_flops()

    # A subclass gives its own network, and may choose its own input and check further settings.

    def _build_network(self, in_channels: int, num_classes: int) -> nn.Module:
        if isinstance(self.network, nn.Module) or not callable(self.network):
            raise InputError(
                f"network is {type(self.network).__name__}. Give the network's class, to be built "
                "as network(in_channels, num_classes): PatchClassifier(MyNetwork), or "
                "load_model(path, network=MyNetwork)."
            )
        return self.network(in_channels, num_classes)

    def _settings_for(self, network: type[nn.Module]) -> dict[str, Any]:
        """The settings that the network's constructor takes under the same names."""
        known = inspect.signature(network).parameters
        return {key: value for key, value in self.get_params().items() if key in known}

    def _fit_projection(self, statistics: SpectralStatistics, scene: Scene) -> Projection:
        if self.components is None:
            return standardised_in_order(statistics, scene)
        return statistics.pca(self.components, whiten=True)

    def _initialise(self, statistics: SpectralStatistics) -> None:
        """Give the new network what it takes from the scenes' statistics."""

    def _check_settings(self) -> None:
        self._require("patch_size", 1, MAX_PATCH_SIZE)
        self._require("batch_size", 1)
        self._require("learning_rate", 1e-12, 1e30, whole=False)
        self._require("weight_decay", 0, 1e30, whole=False)
        for name in ("components", "epochs"):
            if getattr(self, name) is not None:
                self._require(name, 1)
        if self.schedule not in get_args(Schedule):
            known = ", ".join(get_args(Schedule))
            raise InputError(f"There is no schedule {self.schedule!r}. Choose from {known}.")

    def _fit(self, scenes: list[Scene], labels: list[Labels]) -> None:
        self._check_settings()
        seed, device = self._seed(), resolve_device(self.device)
        statistics = SpectralStatistics.of(scenes, seed)
        self.projection_ = self._fit_projection(statistics, scenes[0])
        with seeded(device, seed):
            self._new_network()
            self._initialise(statistics)
            dataset = self._dataset(scenes, labels)
            self._try_network(dataset)
        recipe = self._recipe(len(epoch_samples(dataset.targets)), seed)
        Trainer(self.network_, dataset, recipe).run(self._checkpoint(scenes, labels, seed))
        self.steps_ = recipe.steps

    def _new_network(self) -> None:
        network = self._build_network(self.projection_.channels, len(self.class_table_))
        self.network_ = network.to(resolve_device(self.device)).eval()

    def _dataset(self, scenes: list[Scene], labels: list[Labels]) -> PatchDataset:
        return PatchDataset(
            scenes, labels, self.patch_size, projection=self.projection_, device=self._device
        )

    @property
    def _device(self) -> torch.device:
        return next(self.network_.parameters()).device

    @property
    def _patches_per_batch(self) -> int:
        nodes = self._nodes_per_batch * (1 if self._device.type == "cpu" else _GPU_BATCH_FACTOR)
        return max(1, nodes // self.patch_size**2)

    def _try_network(self, dataset: PatchDataset) -> None:
        """Check the shape of the output, which also gives lazy layers their sizes."""
        with torch.no_grad():
            logits = logits_of(self.network_, *dataset.cut(np.arange(2))[:2])
        expected = [2, len(self.class_table_)]
        found = list(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
        if found != expected:
            raise InputError(
                f"For 2 patches the network gave {found}; expected logits of shape {expected}. "
                "Pool the nodes of each graph, as global_mean_pool(x, data.batch) does."
            )

    def _recipe(self, samples: int, seed: int) -> Recipe:
        steps = math.ceil((self.epochs or self._duration.epochs) * samples / self.batch_size)
        if self.epochs is None:
            steps = min(max(steps, self._duration.fewest_steps), self._duration.most_steps)
        rates = self.learning_rate, self.weight_decay, self.schedule
        return Recipe(steps, self.batch_size, *rates, self.augment, seed, self.compile)

    def _checkpoint(
        self, scenes: list[Scene], labels: list[Labels], seed: int
    ) -> Checkpoint | None:
        if self.checkpoint is None:
            return None
        settings = self.get_params(deep=False) | dict.fromkeys(["network", "checkpoint", "device"])
        run = settings, seed, ranks()[1], labels, identify(self.network_, scenes)
        return Checkpoint(self.checkpoint, run)

    def _tiles(self, scene: Scene) -> list[Window]:
        span = _CPU_TILE_SPAN if self._device.type == "cpu" else _GPU_TILE_SPAN
        return Window.whole(scene.shape).equal_tiles(span // max(self.patch_size, 4))

    def _load_tile(self, scene: Scene, window: Window) -> _Tile:
        outer = window.grow(self.patch_size // 2, scene.shape)
        return _Tile(self.projection_.read(scene, outer), scene.valid[outer], window.within(outer))

    def _predict_tile(self, tile: _Tile, wanted: np.ndarray) -> np.ndarray:
        centres = np.arange(tile.valid.size).reshape(tile.valid.shape)[tile.core][wanted]
        patches = PatchGrid([tile.valid], self.patch_size).patches(centres)
        used = np.bincount(patches.ravel(), minlength=tile.valid.size) > 0
        spectra = torch.as_tensor(tile.spectra[used.reshape(tile.valid.shape)], device=self._device)
        index = torch.as_tensor((used.cumsum() - 1)[patches], device=self._device)
        with torch.inference_mode(), mixed_precision(self._device):
            parts = index.split(self._patches_per_batch)
            logits = torch.cat([logits_of(self.network_.eval(), spectra, part) for part in parts])
        return logits.float().softmax(dim=1).numpy(force=True)

    def _last_linear_input(self, spectra: Tensor, index: Tensor) -> Tensor:
        last: dict[str, Tensor] = {}
        hooks = [
            module.register_forward_pre_hook(lambda _, inputs: last.update(input=inputs[0]))
            for module in self.network_.modules()
            if isinstance(module, nn.Linear | torch_geometric.nn.Linear)
        ]
        try:
            with torch.inference_mode(), mixed_precision(self._device):
                logits_of(self.network_.eval(), spectra, index)
        finally:
            for hook in hooks:
                hook.remove()
        if not last or len(last["input"]) not in (len(index), index.numel()):
            raise InputError("The network does not end in a linear layer on patches or nodes.")
        return last["input"].reshape(len(index), -1, last["input"].size(-1)).mean(dim=1)

    def _state(self) -> State:
        network = to_arrays(self.network_.state_dict())
        return {"network": network, "projection": vars(self.projection_), "steps": self.steps_}

    def _restore(self, state: State) -> None:
        self._check_settings()
        self.projection_, self.steps_ = Projection(**state["projection"]), state["steps"]
        with torch.random.fork_rng([]):
            self._new_network()
        try:
            self.network_.load_state_dict(to_tensors(state["network"]))
        except RuntimeError as error:
            raise InputError(
                f"The stored weights do not fit {type(self.network_).__name__}. Load the model "
                "with the network and settings that it was trained with."
            ) from error


def standardised_in_order(statistics: SpectralStatistics, scene: Scene) -> Projection:
    """Standardise the bands, and sort them by wavelength if the file has not."""
    projection = statistics.standardise()
    if scene.wavelengths is None or (np.diff(scene.wavelengths[scene.good_bands]) >= 0).all():
        return projection
    order = scene.wavelengths[scene.good_bands].argsort(kind="stable")
    return Projection(projection.mean, np.diag(projection.matrix)[:, order])
