"""Classify each pixel by a network that sees the patch around it."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import torch
import torch_geometric.nn
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from pyg_hsi.data.labels import Labels
from pyg_hsi.data.patch_grid import MAX_PATCH_SIZE, PatchGrid
from pyg_hsi.data.patches import PatchDataset
from pyg_hsi.data.scene import Scene, SceneLike
from pyg_hsi.data.windows import Window
from pyg_hsi.errors import InputError
from pyg_hsi.estimators.patch.task import PatchTask, logits_of, with_repeats
from pyg_hsi.estimators.training.classifier import Duration, NetworkClassifier
from pyg_hsi.estimators.training.device import mixed_precision
from pyg_hsi.transforms.spectral import Projection, SpectralStatistics

# A tile's side times the patch size. Larger tiles share more pixels, and take more memory.
_CPU_TILE_SPAN = 512
_GPU_TILE_SPAN = 1440
_GPU_BATCH_FACTOR = 16  # times as many patches predicted at once as on a CPU


class _Tile(NamedTuple):
    spectra: np.ndarray
    valid: np.ndarray
    core: Window
    """Where the tile lies within ``spectra`` and ``valid``, which include its margin."""


@dataclass(eq=False, repr=False, kw_only=True)
class PatchClassifier(NetworkClassifier):
    """Train any PyG network on the patch around each pixel.

    Args:
        network: A class, built as ``network(in_channels, num_classes)`` and called on a ``Batch``
            of patches, or on its ``x, edge_index, batch``, to give one row of logits for each. It
            is trained on its method ``loss(batch, y)`` if it has one, and else on the
            cross-entropy. A model file holds its weights but not its code, so give it again as
            ``load_model(path, network=...)``.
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
        repeat_rare: Show the pixels of rare classes several times in each epoch.
        validation: The share of the training labels to score after each epoch, and not to train
            on: ``0.2`` or ``"20%"`` at random, or ``"blocks:20%"``, ``"regions:20%"`` or
            ``"scenes:20%"``.
        patience: Stop when the validation loss has not fallen for so many epochs, and keep the
            weights that gave the lowest. By default it then validates on 20% of the labels.
        checkpoint: A folder in which training keeps its state. The same fit, run again, goes on
            from there; a fit with other settings or data does not.
        compile: Train through ``torch.compile``.
        device: By default a GPU, with bfloat16 autocast, if torch can use one.
        random_state: The seed. On a CPU one seed gives one model.

    Attributes:
        network_: The trained network.
        projection_: The map from a scene's bands to the network's input.
        history_: Lists by ``epoch`` of the training ``loss``, and with validation of the
            ``validation_loss`` and ``validation_accuracy``. See :func:`~pyg_hsi.plot.plot_history`.

    >>> from pyg_hsi.nn import GraphMamba
    >>> model = PatchClassifier(GraphMamba, patch_size=3, epochs=1)
    >>> cube = np.random.default_rng(0).random((6, 6, 4))
    >>> model.fit(cube, np.arange(36).reshape(6, 6) % 3).predict(cube).shape
    (6, 6)
    """

    _duration = Duration(30, 300, 5000)
    _nodes_per_batch: ClassVar[int] = 2**14  # when predicting

    patch_size: int = 9
    components: int | None = None
    batch_size: int = 32
    augment: bool = True
    repeat_rare: bool = True

    def embed(self, scene: SceneLike, rows: ArrayLike, columns: ArrayLike) -> np.ndarray:
        """What enters the network's last linear layer, as ``[pixels, features]``.

        The pixels are the valid ones of ``scene`` at ``rows`` and ``columns``. Where that layer
        works on nodes, its inputs are averaged over the patch.
        """
        view = self._view(scene)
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

    def _fit_projection(self, statistics: SpectralStatistics, scene: Scene) -> Projection:
        if self.components is None:
            return super()._fit_projection(statistics, scene)
        return statistics.pca(self.components, whiten=True)

    def _check_settings(self) -> None:
        super()._check_settings()
        self._require("patch_size", 1, MAX_PATCH_SIZE)
        self._require("batch_size", 1)
        if self.components is not None:
            self._require("components", 1)

    def _task(
        self, scenes: list[Scene], train: list[Labels], validation: list[Labels]
    ) -> PatchTask:
        dataset, held = self._dataset(scenes, train), None
        if any(one.labelled.any() for one in validation):
            held = self._dataset(scenes, validation)
        self._try_network(dataset)
        samples = with_repeats(dataset.targets) if self.repeat_rare else np.arange(len(dataset))
        return PatchTask(
            self.network_, dataset, samples, self.batch_size, self.augment, held, self.compile
        )

    def _dataset(self, scenes: list[Scene], labels: list[Labels]) -> PatchDataset:
        return PatchDataset(
            scenes, labels, self.patch_size, projection=self.projection_, device=self._device
        )

    @property
    def _patches_per_batch(self) -> int:
        nodes = self._nodes_per_batch * (1 if self._device.type == "cpu" else _GPU_BATCH_FACTOR)
        return max(1, nodes // self.patch_size**2)

    def _try_network(self, dataset: PatchDataset) -> None:
        """Check the shape of the output, which also gives lazy layers their sizes."""
        with torch.no_grad():
            logits = logits_of(self.network_, *dataset.cut(np.zeros(2, int))[:2])
        expected = [2, len(self.class_table_)]
        found = list(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
        if found != expected:
            raise InputError(
                f"For 2 patches the network gave {found}; expected logits of shape {expected}. "
                "Pool the nodes of each graph, as global_mean_pool(x, data.batch) does. To "
                "classify each node of a whole scene, use GraphClassifier(MyNetwork); on the "
                "command line, pyg_hsi:GraphClassifier+network=my_package:MyNetwork."
            )

    def _tiles(self, scene: Scene) -> list[Window]:
        span = _CPU_TILE_SPAN if self._device.type == "cpu" else _GPU_TILE_SPAN
        return Window.whole(scene.shape).equal_tiles(span // max(self.patch_size, 4))

    def _load_tile(self, scene: Scene, window: Window) -> _Tile:
        outer = window.grow(self.patch_size // 2, scene.shape)
        with threadpool_limits(1, "blas"):  # NumPy's idle threads would spin against torch's
            spectra = self.projection_.read(scene, outer)
        return _Tile(spectra, scene.valid[outer], window.within(outer))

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
