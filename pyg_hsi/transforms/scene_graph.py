"""The ``Data`` that the graph transforms give, and the steps that they share."""

import math

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_hsi.data.scene import Scene
from pyg_hsi.errors import InputError
from pyg_hsi.transforms.grid import edge_distances


class SceneGraph(Data):
    """A graph of a scene's pixels or regions that keeps the map from pixels to nodes.

    Attributes:
        x: Each node's spectrum, then its row and column as shares of the height and the width.
        pos: Each node's row and column.
        valid: For each of the scene's pixels in row order, whether it is in the graph.
        assignment: For each valid pixel in row order, its node. Batching renumbers it.
        image_size: ``[[height, width]]``.

    Example:
        >>> from pyg_hsi.transforms import PixelGraph
        >>> graph = PixelGraph()(np.arange(8.0).reshape(2, 2, 2))
        >>> graph.to_image(graph.x[:, 0]).tolist()
        [[0.0, 2.0], [4.0, 6.0]]
    """

    def __inc__(self, key: str, value: object, *args: object, **kwargs: object) -> int:
        if key == "assignment":
            return self.num_nodes
        return super().__inc__(key, value, *args, **kwargs)

    def mask(self) -> Tensor:
        """``valid`` as ``[height, width]``."""
        if len(self.image_size) != 1:
            raise ValueError("A batch holds several images. Take one graph first: batch[i].")
        return self.valid.view(self.image_size[0].tolist())

    def to_image(self, values: Tensor, fill: float = 0) -> Tensor:
        """Paint one row of ``values`` per node on the scene's grid, and ``fill`` elsewhere."""
        mask = self.mask()
        image = values.new_full((*mask.shape, *values.shape[1:]), fill)
        image[mask] = values.index_select(0, self.assignment)
        return image

    def node_map(self) -> Tensor:
        """``[height, width]``: each pixel's node, and -1 at invalid pixels."""
        return self.to_image(torch.arange(self.num_nodes, device=self.valid.device), -1)


def read_pixels(scene: Scene, device: str | torch.device = "cpu") -> SceneGraph:
    """One node for each valid pixel, and no edges."""
    node = scene.valid.cumsum().reshape(scene.valid.shape) - 1
    x = np.empty((node[-1, -1] + 1, len(scene.good_bands) + 2), np.float32)
    for window in scene.windows():
        valid = np.s_[:] if scene.valid[window].all() else scene.valid[window]
        x[node[window][valid], :-2] = scene.read(window)[valid]
    return _pixel_nodes(x, scene.valid).to(device)


def image_pixels(image: np.ndarray, valid: np.ndarray) -> SceneGraph:
    """``read_pixels`` for float32 ``[height, width, channels]`` features that are in memory."""
    return _pixel_nodes(np.pad(image[valid], [(0, 0), (0, 2)]), valid)


def _pixel_nodes(x: np.ndarray, valid: np.ndarray) -> SceneGraph:
    pos = np.argwhere(valid).astype(np.float32, order="C")
    x[:, -2:] = pos / valid.shape
    return SceneGraph(
        x=torch.from_numpy(x),
        pos=torch.from_numpy(pos),
        valid=torch.tensor(valid.ravel()),
        assignment=torch.arange(len(x)),
        image_size=torch.tensor([valid.shape]),
    )


def similar_edges(x: Tensor, edge_index: Tensor, quantile: float) -> Tensor:
    """The edges whose ends are no farther apart in ``x`` than that quantile of them all."""
    if not 0 < quantile <= 1:
        raise InputError(f"quantile must be above 0 and at most 1; got {quantile!r}.")
    if quantile == 1 or edge_index.size(1) == 0:
        return edge_index
    distances = edge_distances(x, edge_index)
    threshold = distances.kthvalue(math.ceil(quantile * len(distances))).values
    return edge_index[:, distances <= threshold]
