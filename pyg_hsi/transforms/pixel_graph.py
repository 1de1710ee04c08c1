"""The graph of neighbouring, similar pixels."""

from dataclasses import dataclass

import torch
from torch_geometric.utils import degree

from pyg_hsi.data.scene import SceneLike, as_scene
from pyg_hsi.transforms.grid import grid_edges
from pyg_hsi.transforms.scene_graph import SceneGraph, read_pixels, similar_edges


@dataclass
class PixelGraph:
    """Turn a scene into a graph of its valid pixels (JSRL's eqs. 4 to 6).

    ``edge_index`` joins neighbours with similar spectra, in both directions and without
    self-loops, and ``edge_weight`` is the symmetrically normalised adjacency.

    Args:
        neighbors: The 4, 8 or 12 nearest pixels are candidates.
        quantile: The share of the candidates to keep, most similar first. Ties are all kept.
        device: Where the graph is built and stays.

    Example:
        >>> import numpy as np
        >>> graph = PixelGraph(neighbors=4, quantile=1)(np.arange(18.0).reshape(2, 3, 3))
        >>> graph.x.shape, graph.num_edges
        (torch.Size([6, 5]), 14)
    """

    neighbors: int = 12
    quantile: float = 0.9
    device: str | torch.device = "cpu"

    def __call__(self, scene: SceneLike) -> SceneGraph:
        """Build the graph of a ``Scene`` or a ``[height, width, bands]`` array."""
        return self.connect(read_pixels(as_scene(scene), self.device))

    def connect(self, graph: SceneGraph) -> SceneGraph:
        """Add the edges to a graph of pixels that have been read already."""
        candidates = grid_edges(graph.mask(), self.neighbors)
        graph.edge_index = similar_edges(graph.x[:, :-2], candidates, self.quantile)
        source, target = graph.edge_index
        scale = degree(target, graph.num_nodes, graph.x.dtype).rsqrt()
        graph.edge_weight = scale[source] * scale[target]
        return graph
