"""The base of the transforms that build a graph from a scene's pixels."""

import copy

import torch
from torch_geometric.data import Data
from torch_geometric.transforms import BaseTransform

from pyg_hsi.data.graph import SceneGraph, read_pixels
from pyg_hsi.data.scene import SceneLike, as_scene
from pyg_hsi.errors import InputError


class GraphBuilder(BaseTransform):
    """A PyG transform of a graph of pixels, which also takes a ``Scene`` or an array for one."""

    device: str | torch.device

    def __call__(self, scene: SceneLike | SceneGraph) -> SceneGraph:
        """Build the graph of a ``Scene``, a ``[height, width, bands]`` array or a pixel graph."""
        return self.forward(self._pixels(scene))

    def _pixels(self, data: SceneLike | SceneGraph) -> SceneGraph:
        """A graph without edges whose nodes are pixels, in row order."""
        if not isinstance(data, Data):
            return read_pixels(as_scene(data), self.device)
        if not isinstance(data, SceneGraph) or int(data.mask().sum()) != data.num_nodes:
            raise InputError(
                f"{type(self).__name__} needs one node for each pixel. Give it a scene, an array "
                "or a graph of SceneDataset, before any transform that merges or adds nodes."
            )
        pixels = copy.copy(data)
        pixels.edge_index = pixels.edge_weight = pixels.edge_attr = None
        order = pixels.assignment
        return pixels if (order.diff() > 0).all() else pixels.subgraph(order)
