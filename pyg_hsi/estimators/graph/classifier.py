"""Classify a scene by a network on its graph."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from pyg_hsi.data.graph import SceneGraph, image_pixels
from pyg_hsi.data.labels import Labels
from pyg_hsi.data.scene import Scene
from pyg_hsi.data.windows import Window
from pyg_hsi.errors import InputError
from pyg_hsi.estimators.graph.task import GraphTask, LabelledTile, Tile
from pyg_hsi.estimators.training.classifier import Duration, NetworkClassifier
from pyg_hsi.estimators.training.forward import run_network
from pyg_hsi.io.model_file import State
from pyg_hsi.signatures import parameters_of
from pyg_hsi.transforms.slic_graph import SLICGraph, unit_components
from pyg_hsi.transforms.spectral import Projection, SpectralStatistics

_TILE_SIDE, _MARGIN = 200, 24  # beyond this, a CPU takes longer for each pixel
_STOCK_SIZES = {"hidden_channels": 128, "num_layers": 2}


@dataclass(eq=False, repr=False, kw_only=True)
class GraphClassifier(NetworkClassifier):
    """Train any PyG network on the graph of a whole scene, by default of its superpixels.

    A node's ``x`` is the mean of its pixels' standardised bands, and each pixel gets its node's
    class. A scene over 200 pixels a side is cut into overlapping tiles, each with its own graph.

    Args:
        network: A class, built as ``network(in_channels, num_classes)``, that gives one row of
            logits for each node from ``forward(graph)`` or ``forward(x, edge_index)``. PyG's
            ``GCN``, ``GraphSAGE``, ``GAT`` and the like get two layers of 128 channels. It is
            trained on its method ``loss(graph, y)`` if it has one, and else on the cross-entropy
            of the labelled pixels. Give it again to ``load_model(path, network=...)``.
        superpixel_size: The mean number of pixels in a superpixel.
        graph: A graph builder to use in place of those superpixels, such as ``PixelGraph()``,
            or a ``Compose`` that starts with one. Give it again to ``load_model`` too.
        epochs: Passes over the tiles that have labels, at one step a tile. By default 600, but
            at most 3,000 steps.
        learning_rate: AdamW's highest rate.
        weight_decay: AdamW's decay.

    ``schedule``, ``validation``, ``patience``, ``checkpoint``, ``compile``, ``device``,
    ``random_state`` and the fitted attributes are those of :class:`PatchClassifier`.

    >>> from torch_geometric.nn import GraphSAGE
    >>> codes = np.repeat([[1] * 8 + [2] * 8], 12, axis=0)
    >>> cube = codes[..., None] + np.random.default_rng(0).normal(0, 0.1, (12, 16, 4))
    >>> GraphClassifier(GraphSAGE, epochs=20).fit(cube, codes).score(cube, codes)
    1.0
    """

    _duration = Duration(600, 600, 3000)

    superpixel_size: int = 50
    graph: Callable[[SceneGraph], SceneGraph] | None = None
    learning_rate: float = 1e-2

    def _check_settings(self) -> None:
        super()._check_settings()
        self._require("superpixel_size", 1)
        if self.graph is not None and (isinstance(self.graph, type) or not callable(self.graph)):
            raise InputError(f"graph must be a transform, such as PixelGraph(); got {self.graph}.")

    def _build_network(self, in_channels: int, num_classes: int) -> nn.Module:
        network = self._network_class()
        known = parameters_of(network)
        if list(known)[1:2] != ["hidden_channels"] or "out_channels" not in known:
            return network(in_channels, num_classes)
        unset = [key for key, one in known.items() if one.default is one.empty]
        sizes = {key: size for key, size in _STOCK_SIZES.items() if key in unset}
        return network(in_channels, out_channels=num_classes, **sizes)

    def _initialise(self, statistics: SpectralStatistics) -> None:
        self.segmentation_ = unit_components(statistics)

    def _task(
        self, scenes: list[Scene], train: list[Labels], validation: list[Labels]
    ) -> GraphTask:
        tiles = []
        for scene, *labels in zip(scenes, train, validation):
            for window in self._tiles(scene):
                classes = [one.index[window] for one in labels]
                if np.max(classes) >= 0:
                    tiles.append(LabelledTile(partial(self._load_tile, scene, window), *classes))
        task = GraphTask(self.network_, tiles)
        self._try_network(task.tile(0))
        return task

    def _try_network(self, tile: Tile) -> None:
        """Check the shape of the output, which also gives lazy layers their sizes."""
        with torch.no_grad():
            logits = run_network(self.network_, tile.graph)
        expected = [len(tile.graph.x), len(self.class_table_)]
        found = list(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
        if found != expected:
            raise InputError(
                f"For a graph of {expected[0]} nodes the network gave {found}; expected logits "
                f"of shape {expected}, a row for each node."
            )

    def _tiles(self, scene: Scene) -> list[Window]:
        return Window.whole(scene.shape).equal_tiles(_TILE_SIDE)

    def _load_tile(self, scene: Scene, window: Window) -> Tile:
        outer = window.grow(_MARGIN, scene.shape)
        spectra, valid = scene.read(outer), scene.valid[outer]
        graph, nodes = self._build_graph(image_pixels(self.projection_(spectra), valid), spectra)
        if (nodes.numpy(force=True)[valid] < 0).any():
            raise InputError(f"{self.graph} drops nodes, whose pixels would then have no class.")
        return Tile(graph.to(self._device), nodes[window.within(outer)].to(self._device))

    def _build_graph(self, pixels: SceneGraph, spectra: np.ndarray) -> tuple[Data, Tensor]:
        """What the network is given, and each pixel's row of its output."""
        bands = pixels.x.size(1) - 2
        graph = self._superpixels(pixels, spectra) if self.graph is None else self.graph(pixels)
        if not isinstance(graph, SceneGraph) or graph.edge_index is None:
            raise InputError(f"{self.graph} gives no edges. Start with SLICGraph or PixelGraph.")
        # A node's place in its tile would mean nothing in another tile or scene.
        graph.x = torch.cat([graph.x[:, :bands], graph.x[:, bands + 2 :]], dim=1)
        return graph, graph.node_map()

    def _superpixels(self, pixels: SceneGraph, spectra: np.ndarray) -> SceneGraph:
        count = max(1, len(pixels.x) // self.superpixel_size)
        return SLICGraph(count).group(pixels, self.segmentation_(spectra))

    def _predict_tile(self, tile: Tile, wanted: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            logits = run_network(self.network_.eval(), tile.graph)
        nodes = tile.nodes[torch.tensor(wanted, device=self._device)]
        return logits.softmax(dim=1)[nodes].numpy(force=True)

    def _state(self) -> State:
        graph = None if self.graph is None else repr(self.graph)
        return super()._state() | {"segmentation": vars(self.segmentation_), "graph": graph}

    def _restore(self, state: State) -> None:
        if state["graph"] is not None and self.graph is None:
            raise InputError(
                f"The model was trained on {state['graph']}, and a file holds no code. "
                "Give that transform again: load_model(path, graph=...)."
            )
        super()._restore(state)
        self.segmentation_ = Projection(**state["segmentation"])
