"""From a label map to a graph of connected regions."""

import skimage.measure
import torch
from torch import Tensor
from torch_geometric.utils import scatter

from pyg_hsi.nn.pool import pool_pixels
from pyg_hsi.transforms.grid import edge_distances
from pyg_hsi.transforms.scene_graph import SceneGraph, similar_edges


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
    assignment = regions[pixels.mask()]
    area = assignment.bincount()
    x, edge_index = pool_pixels(pixels.x, assignment, len(area)), _touching(regions, len(area))

    merged = torch.arange(len(area), device=area.device)
    while (group := _merge_once(x, edge_index, area, min_size)) is not None:
        total = scatter(area, group)
        x = scatter(x.mul_((area / total[group]).unsqueeze(1)), group)
        merged, area = group[merged], total
        edge_index = _distinct(group[edge_index[0]], group[edge_index[1]], len(area))

    return SceneGraph(
        x=x,
        edge_index=similar_edges(x[:, :-2], edge_index, quantile),
        pos=x[:, -2:] * pixels.image_size,
        area=area,
        valid=pixels.valid,
        assignment=merged.index_select(0, assignment),
        image_size=pixels.image_size,
    )


def _touching(regions: Tensor, count: int) -> Tensor:
    first = torch.cat([regions[1:].flatten(), regions[:, 1:].flatten()])
    second = torch.cat([regions[:-1].flatten(), regions[:, :-1].flatten()])
    border = ((first != second) & (first >= 0) & (second >= 0)).nonzero().squeeze(1)
    first, second = first[border], second[border]
    return _distinct(torch.cat([first, second]), torch.cat([second, first]), count)


def _distinct(source: Tensor, target: Tensor, count: int) -> Tensor:
    """The edges without repeats or self-loops, sorted by target and then source."""
    keys = (target * count + source)[source != target].unique()
    return torch.stack([keys % count, keys // count])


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
    ahead = number.scatter_reduce(0, target, source, "amin", include_self=False)
    # Every chain of choices ends in a cycle. Jump along it, doubling the stride, and name each
    # group by the lowest number on its cycle.
    lowest = number
    for _ in range(len(area).bit_length()):
        lowest, ahead = torch.minimum(lowest, lowest[ahead]), ahead[ahead]
    group = lowest[ahead]
    first = number.scatter_reduce(0, group, number, "amin")[group]
    return ((first == number).cumsum(0) - 1)[first]
