"""The graph of neighbouring, similar pixels."""

from dataclasses import dataclass

import torch
from torch_geometric.utils import degree

from pyg_hsi.data.graph import SceneGraph, grid_edges
from pyg_hsi.transforms.builder import GraphBuilder
from pyg_hsi.transforms.distances import similar_edges


@dataclass
class PixelGraph(GraphBuilder):
    """Turn a scene into a graph of its valid pixels (JSRL's eqs. 4 to 6).

    ``edge_index`` joins neighbours with similar spectra, in both directions and without
    self-loops, and ``edge_weight`` is the symmetrically normalised adjacency.

    Args:
        neighbors: The 4, 8 or 12 nearest pixels are candidates.
        quantile: The share of the candidates to keep, most similar first. Ties are all kept.
        device: Where the graph of a scene or an array is built and stays.

    Example:
        >>> import numpy as np
        >>> graph = PixelGraph(neighbors=4, quantile=1)(np.arange(18.0).reshape(2, 3, 3))
        >>> graph.x.shape, graph.num_edges
        (torch.Size([6, 5]), 14)
    """

    neighbors: int = 12
    quantile: float = 0.9
    device: str | torch.device = "cpu"

    def forward(self, graph: SceneGraph) -> SceneGraph:
        """Add the edges to a graph of pixels."""
        candidates = grid_edges(graph.mask(), self.neighbors)
        graph.edge_index = similar_edges(graph.x[:, :-2], candidates, self.quantile)
        source, target = graph.edge_index
        scale = degree(target, graph.num_nodes, graph.x.dtype).rsqrt()
        graph.edge_weight = scale[source] * scale[target]
        return graph

    connect = forward
