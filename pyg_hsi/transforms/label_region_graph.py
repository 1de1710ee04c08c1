"""The graph of a label map's connected regions."""

from dataclasses import dataclass

import numpy as np
import torch

from pyg_hsi.data.labels import LabelsLike
from pyg_hsi.data.scene import Scene, SceneLike, as_scene
from pyg_hsi.errors import InputError
from pyg_hsi.transforms.regions import region_graph
from pyg_hsi.transforms.scene_graph import SceneGraph, read_pixels


@dataclass
class LabelRegionGraph:
    """Turn a scene and a label map into a graph of the map's 4-connected regions.

    ``x`` holds each region's mean spectrum and coordinates (JSRL's eq. 10), ``area`` its number
    of pixels, and ``edge_index`` the regions that share a border, in both directions.

    Args:
        min_size: A region of fewer pixels joins the neighbour with the nearest mean spectrum,
            until only islands that invalid pixels cut off are smaller.
        quantile: The share of the edges to keep, most similar spectra first.
        device: Where the graph is built and stays.

    Example:
        >>> cube = np.arange(18.0).reshape(2, 3, 3)
        >>> LabelRegionGraph(min_size=1)(cube, [[7, 0, 7], [7, 0, 0]]).node_map()
        tensor([[0, 1, 2],
                [0, 1, 1]])
    """

    min_size: int = 20
    quantile: float = 1.0
    device: str | torch.device = "cpu"

    def __call__(self, scene: SceneLike, labels: LabelsLike) -> SceneGraph:
        """Build the graph. Every value of the ``[height, width]`` map is a label, 0 included."""
        scene = as_scene(scene)
        values = pixel_labels(scene, labels).to(self.device)
        return region_graph(read_pixels(scene, self.device), values, self.min_size, self.quantile)


def pixel_labels(scene: Scene, labels: LabelsLike) -> torch.Tensor:
    """A label map's values at the scene's valid pixels, in row order."""
    labels = np.asarray(labels.cpu() if isinstance(labels, torch.Tensor) else labels)
    if labels.shape != scene.shape[:2]:
        raise InputError(
            f"The label map has shape {labels.shape} but {scene.name} is "
            f"{scene.height} x {scene.width}. Give a map on the scene's grid."
        )
    values = labels[scene.valid]
    if values.dtype.kind not in "biuf" or (values.dtype.kind == "f" and (values % 1 != 0).any()):
        raise InputError("The label map must hold a whole number at every valid pixel.")
    return torch.from_numpy(values.astype(np.int64))
