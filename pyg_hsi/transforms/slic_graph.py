"""The graph of SLIC superpixels."""

from dataclasses import dataclass

import numpy as np
import scipy.ndimage
import skimage.segmentation
import torch

from pyg_hsi.data.scene import SceneLike, as_scene
from pyg_hsi.errors import InputError
from pyg_hsi.transforms.regions import region_graph
from pyg_hsi.transforms.scene_graph import SceneGraph, read_pixels
from pyg_hsi.transforms.spectral import Projection, SpectralStatistics

_COMPONENTS = 3
_CLIP = 6  # spreads from the mean


@dataclass
class SLICGraph:
    """Turn a scene into a graph of superpixels, with the attributes of ``LabelRegionGraph``.

    SLIC runs on the leading principal components in units of their own spread, so the result
    depends neither on the range of the values nor on a few wild ones.

    Args:
        n_segments: Roughly how many superpixels to cut the valid pixels into.
        compactness: Higher values give squarer superpixels that follow the spectra less.
        quantile: The share of the edges to keep, most similar spectra first.
        device: Where the graph is built and stays. SLIC itself runs on the CPU.

    Example:
        >>> cube = np.ones((8, 8, 1))
        >>> cube[:, 3:] = 2
        >>> SLICGraph(n_segments=4)(cube).node_map()[0]
        tensor([0, 0, 0, 1, 1, 1, 1, 1])
    """

    n_segments: int = 300
    compactness: float = 0.25
    quantile: float = 1.0
    device: str | torch.device = "cpu"

    def __call__(self, scene: SceneLike) -> SceneGraph:
        """Build the graph of a ``Scene`` or a ``[height, width, bands]`` array."""
        scene = as_scene(scene)
        pixels = read_pixels(scene, self.device)
        if not scene.valid.any():
            return region_graph(pixels, pixels.assignment, 1)
        return self.group(pixels, unit_components(SpectralStatistics.of([scene])).read(scene))

    def group(self, pixels: SceneGraph, image: np.ndarray) -> SceneGraph:
        """Group pixels by SLIC on ``image``, whose channels have a total variance of about 1."""
        if not (self.n_segments >= 1 and self.compactness > 0):
            raise InputError(f"n_segments and compactness must be positive; got {self}.")
        valid = pixels.mask().cpu().numpy()
        image = image[..., :_COMPONENTS].clip(-_CLIP, _CLIP)
        if not valid.all():  # slic's own mask option takes time quadratic in the superpixels
            nearest = scipy.ndimage.distance_transform_edt(
                ~valid, return_distances=False, return_indices=True
            )
            image = image[tuple(nearest)]
        segments = skimage.segmentation.slic(
            image,
            n_segments=min(round(self.n_segments / valid.mean()), valid.size),
            compactness=self.compactness / (np.ptp(image) or 1),  # slic divides by the range
            convert2lab=False,
            enforce_connectivity=False,  # which would merge fragments whatever their spectra
        )
        labels = torch.from_numpy(segments[valid]).to(pixels.x.device)
        return region_graph(pixels, labels, len(labels) // self.n_segments // 4, self.quantile)


def unit_components(statistics: SpectralStatistics, count: float = _COMPONENTS) -> Projection:
    """The leading principal components, scaled together to a total variance of 1."""
    pca = statistics.pca(count)
    spread = np.sqrt(np.trace(pca.matrix.T @ statistics.covariance @ pca.matrix).clip(0))
    return Projection(pca.mean, pca.matrix / np.float32(spread or np.abs(pca.mean).max() or 1))
