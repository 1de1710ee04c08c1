"""The graph of a label map's connected regions."""

from dataclasses import dataclass

import numpy as np
import torch

from pyg_hsi.data.graph import SceneGraph
from pyg_hsi.data.labels import LabelsLike
from pyg_hsi.data.scene import SceneLike
from pyg_hsi.errors import InputError
from pyg_hsi.transforms.builder import GraphBuilder
from pyg_hsi.transforms.regions import region_graph


@dataclass
class LabelRegionGraph(GraphBuilder):
    """Turn a scene and a label map into a graph of the map's 4-connected regions.

    ``x`` holds each region's mean spectrum and coordinates (JSRL's eq. 10), ``area`` its number
    of pixels, and ``edge_index`` the regions that share a border, in both directions. If the pixels
    have labels, a region's ``y`` is the commonest class among its training pixels.

    Args:
        min_size: A region of fewer pixels joins the neighbour with the nearest mean spectrum,
            until only islands that invalid pixels cut off are smaller.
        quantile: The share of the edges to keep, most similar spectra first.
        device: Where the graph of a scene or an array is built and stays.

    Example:
        >>> cube = np.arange(18.0).reshape(2, 3, 3)
        >>> LabelRegionGraph(min_size=1)(cube, [[7, 0, 7], [7, 0, 0]]).node_map()
        tensor([[0, 1, 2],
                [0, 1, 1]])
    """

    min_size: int = 20
    quantile: float = 1.0
    device: str | torch.device = "cpu"

    def __call__(
        self, scene: SceneLike | SceneGraph, labels: LabelsLike | None = None
    ) -> SceneGraph:
        """Build the graph of a ``Scene``, a ``[height, width, bands]`` array or a pixel graph."""
        return self.forward(self._pixels(scene), labels)

    def forward(self, pixels: SceneGraph, labels: LabelsLike | None = None) -> SceneGraph:
        """Group pixels by the map ``labels``, or else by ``y``. Every value counts, 0 included."""
        values = pixels.y if labels is None else pixel_labels(pixels.mask().cpu().numpy(), labels)
        if values is None:
            raise InputError("Give a label map beside the scene, or a graph of pixels that has y.")
        return region_graph(pixels, values.to(pixels.x.device), self.min_size, self.quantile)


def pixel_labels(valid: np.ndarray, labels: LabelsLike) -> torch.Tensor:
    """A label map's values at the valid pixels, in row order."""
    labels = np.asarray(labels.cpu() if isinstance(labels, torch.Tensor) else labels)
    if labels.shape != valid.shape:
        raise InputError(
            f"The label map has shape {labels.shape} but the scene has {valid.shape}. "
            "Give a map on the scene's grid."
        )
    values = labels[valid]
    if values.dtype.kind not in "biuf" or (values.dtype.kind == "f" and (values % 1 != 0).any()):
        raise InputError("The label map must hold a whole number at every valid pixel.")
    return torch.from_numpy(values.astype(np.int64))
