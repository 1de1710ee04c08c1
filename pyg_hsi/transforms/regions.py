"""From a label map to a graph of connected regions."""

import skimage.measure
import torch
from scipy.sparse.csgraph import connected_components
from torch import Tensor
from torch_geometric.utils import coalesce, remove_self_loops, scatter, to_scipy_sparse_matrix

from pyg_hsi.data.graph import SceneGraph
from pyg_hsi.nn.pool import pool_pixels
from pyg_hsi.transforms.distances import edge_distances, similar_edges


def region_graph(
    pixels: SceneGraph, labels: Tensor, min_size: int, quantile: float = 1.0
) -> SceneGraph:
    """The graph of the 4-connected regions of equal ``labels``, one label per node of ``pixels``.

    Regions of fewer than ``min_size`` pixels are merged, and the rest are numbered in the order
    of their first pixels.
    """
    image = pixels.to_image(labels.unique(return_inverse=True)[1], -1)
    regions = skimage.measure.label(image.cpu().numpy(), background=-1, connectivity=1)
    regions = torch.from_numpy(regions).to(image.device).long() - 1
    assignment = regions[regions >= 0]
    area = assignment.bincount()
    x, edge_index = pool_pixels(pixels.x, assignment, len(area)), _touching(regions, len(area))

    merged = torch.arange(len(area), device=area.device)
    while (group := _merge_once(x, edge_index, area, min_size)) is not None:
        total = scatter(area, group)
        x = scatter(x.mul_((area / total[group]).unsqueeze(1)), group)
        merged, area = group[merged], total
        edge_index = _simplify(group[edge_index], len(area))

    assignment = merged.index_select(0, assignment)
    edge_index = similar_edges(x[:, :-2], edge_index, quantile)
    pos = pool_pixels(pixels.pos.double(), assignment, len(area)).float()
    graph = SceneGraph.of(regions >= 0, assignment, x, edge_index=edge_index, pos=pos, area=area)
    if pixels.y is not None:
        known = pixels.train_mask if "train_mask" in pixels else pixels.y >= 0
        graph.y = _commonest(pixels.y[known], assignment[known], len(area))
        graph.train_mask = graph.y >= 0
    return graph


def _commonest(y: Tensor, region: Tensor, count: int) -> Tensor:
    """Each region's commonest class, the lowest of a tie, and -1 if it has none."""
    votes = y.new_zeros(count, 2 + int(y.max()) if len(y) else 1)
    return votes.index_put_((region, y + 1), y.new_ones(()), accumulate=True).argmax(dim=1) - 1


def _touching(regions: Tensor, count: int) -> Tensor:
    """The edges between the regions of an image that share a border."""
    first = torch.cat([regions[1:].flatten(), regions[:, 1:].flatten()])
    second = torch.cat([regions[:-1].flatten(), regions[:, :-1].flatten()])
    pairs = torch.stack([first, second])[:, (first != second) & (first >= 0) & (second >= 0)]
    return _simplify(torch.cat([pairs, pairs.flip(0)], dim=1), count)


def _simplify(edge_index: Tensor, count: int) -> Tensor:
    """The edges without repeats or self-loops, sorted by target and then source."""
    return coalesce(remove_self_loops(edge_index)[0], num_nodes=count, sort_by_row=False)


def _merge_once(x: Tensor, edge_index: Tensor, area: Tensor, min_size: int) -> Tensor | None:
    """Join each small region to its neighbour of nearest spectrum, all at once.

    Returns each region's new number, or None when no small region has a neighbour.
    """
    edge_index = edge_index[:, (area < min_size)[edge_index[1]]]
    if edge_index.size(1) == 0:
        return None
    distances = edge_distances(x[:, :-2], edge_index)
    least = scatter(distances, edge_index[1], dim_size=len(area), reduce="min")
    source, target = edge_index[:, distances <= least[edge_index[1]]]
    number = torch.arange(len(area), device=area.device)
    nearest = number.scatter_reduce(0, target, source, "amin", include_self=False)
    joined = to_scipy_sparse_matrix(torch.stack([number, nearest]), num_nodes=len(area))
    return torch.from_numpy(connected_components(joined, directed=False)[1]).to(number)
