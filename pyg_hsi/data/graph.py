"""A scene's pixels as a PyG graph that knows where its nodes lie."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_hsi.data.scene import Scene
from pyg_hsi.errors import InputError

_SQUARED_RADIUS = {4: 1, 8: 2, 12: 4}


class SceneGraph(Data):
    """A graph of a scene's pixels or regions that keeps the map from pixels to nodes.

    The map holds for a batch, and after ``subgraph`` or a transform drops or reorders nodes.

    Attributes:
        x: Each node's spectrum, then its row and column as shares of the height and the width.
        pos: Each node's row and column.
        node_id: Each node's number, from 1, when the graph was built. Move it along with ``x``.
        pixel_map: The image's ``size``, which pixels are ``valid``, and the ``node_id`` of each of
            those. In a dictionary, PyG never takes them for attributes of the nodes.

    Example:
        >>> from pyg_hsi.transforms import PixelGraph
        >>> graph = PixelGraph()(np.arange(8.0).reshape(2, 2, 2)).subgraph(torch.tensor([3, 1]))
        >>> graph.to_image(graph.x[:, 0], fill=-1).tolist()
        [[-1.0, 2.0], [-1.0, 6.0]]
    """

    @classmethod
    def of(cls, valid: Tensor, assignment: Tensor, x: Tensor, **attributes: Tensor) -> SceneGraph:
        """Make a graph of your own nodes.

        Args:
            valid: ``[height, width]``, true for the pixels that belong to a node.
            assignment: For each of those in row order, its node.
            x: The nodes' features.
            **attributes: Any others, such as ``edge_index``.
        """
        size = assignment.new_tensor([valid.shape])
        pixel_map = {"size": size, "valid": valid.flatten(), "node_id": assignment + 1}
        node_id = torch.arange(1, len(x) + 1, device=x.device)
        return cls(x=x, node_id=node_id, pixel_map=pixel_map, **attributes)

    def __inc__(self, key: str, value: object, *args: object, **kwargs: object) -> int:
        if key == "node_id":  # not by the nodes, some of which may be gone
            return len(self.pixel_map["valid"]) + 1
        return super().__inc__(key, value, *args, **kwargs)

    @property
    def image_size(self) -> Tensor:
        """``[graphs, 2]``: the height and the width."""
        return self.pixel_map["size"]

    @property
    def valid(self) -> Tensor:
        """For each of the scene's pixels in row order, whether it belongs to a node."""
        return self._pixel_nodes() >= 0

    @property
    def assignment(self) -> Tensor:
        """For each ``valid`` pixel in row order, its node."""
        nodes = self._pixel_nodes()
        return nodes[nodes >= 0]

    def mask(self) -> Tensor:
        """``valid`` as ``[height, width]``."""
        return self.node_map() >= 0

    def node_map(self) -> Tensor:
        """``[height, width]``: each pixel's node, and -1 for none."""
        if len(self.image_size) != 1:
            raise InputError("A batch holds several images. Take one graph first: batch[i].")
        return self._pixel_nodes().view(self.image_size[0].tolist())

    def to_image(self, values: Tensor, fill: float = 0) -> Tensor:
        """Paint one row of ``values`` per node on the scene's grid, and ``fill`` elsewhere."""
        if len(values) != (nodes := self.num_nodes):
            raise InputError(f"Got {len(values)} values. Give one for each of the {nodes} nodes.")
        rows = torch.cat([values.new_full((1, *values.shape[1:]), fill), values])
        return rows[self.node_map() + 1]

    def _pixel_nodes(self) -> Tensor:
        if len(self.node_id) != self.num_nodes:
            raise InputError(
                f"The graph has {self.num_nodes} nodes but {len(self.node_id)} rows of node_id. "
                "Select or reorder nodes with graph.subgraph(nodes), which moves every attribute."
            )
        valid, built = self.pixel_map["valid"], self.pixel_map["node_id"]
        now = built.new_full((len(valid) + len(self.image_size),), -1)
        now[self.node_id] = torch.arange(self.num_nodes, device=now.device)
        return built.new_full(valid.shape, -1).masked_scatter_(valid, now[built])


def read_pixels(
    scene: Scene,
    device: str | torch.device = "cpu",
    projection: Callable[[np.ndarray], np.ndarray] | None = None,
) -> SceneGraph:
    """One node for each valid pixel, and no edges."""
    project = projection or np.asarray
    channels = project(np.ones((1, len(scene.good_bands)), np.float32)).shape[1]
    node = scene.valid.cumsum().reshape(scene.valid.shape) - 1
    x = np.empty((node[-1, -1] + 1, channels + 2), np.float32)
    for window in scene.windows():
        if (valid := scene.valid[window]).any():
            x[node[window][valid], :-2] = project(scene.read(window)[valid])
    return _with_positions(x, scene.valid).to(device)


def image_pixels(image: np.ndarray, valid: np.ndarray) -> SceneGraph:
    """``read_pixels`` for float32 ``[height, width, channels]`` features that are in memory."""
    return _with_positions(np.pad(image[valid], [(0, 0), (0, 2)]), valid)


def _with_positions(x: np.ndarray, valid: np.ndarray) -> SceneGraph:
    pos = np.argwhere(valid).astype(np.float32, order="C")
    x[:, -2:] = pos / valid.shape
    nodes = torch.arange(len(x))
    return SceneGraph.of(torch.tensor(valid), nodes, torch.from_numpy(x), pos=torch.from_numpy(pos))


def grid_edges(valid: Tensor, neighbors: int = 8) -> Tensor:
    """Join each valid pixel to the valid ones among its 4, 8 or 12 nearest.

    Args:
        valid: A boolean ``[height, width]`` mask. Its true pixels are the nodes, in row order.
        neighbors: The size of the neighbourhood.

    Returns:
        ``edge_index`` with both directions and no self-loops, sorted by target and then source.

    >>> grid_edges(torch.tensor([[True, True], [False, True]]), neighbors=4)
    tensor([[1, 0, 2, 1],
            [0, 1, 1, 2]])
    """
    if neighbors not in _SQUARED_RADIUS:
        raise InputError(f"A pixel cannot have {neighbors!r} neighbors. Choose 4, 8 or 12.")
    height, width = valid.shape
    node = torch.full((height + 4, width + 4), -1, dtype=torch.int32, device=valid.device)
    numbers = valid.flatten().cumsum(0, dtype=torch.int32).view(height, width) - 1
    node[2:-2, 2:-2] = numbers.masked_fill_(~valid, -1)
    shifted = [
        node[row : row + height, column : column + width]
        for row in range(5)
        for column in range(5)
        if 0 < (row - 2) ** 2 + (column - 2) ** 2 <= _SQUARED_RADIUS[neighbors]
    ]
    source = torch.stack(shifted, dim=-1)
    target = node[2:-2, 2:-2, None].expand_as(source)
    kept = ((source >= 0) & (target >= 0)).flatten().nonzero().squeeze(1)
    return torch.stack([source.flatten()[kept], target.flatten()[kept]]).long()
