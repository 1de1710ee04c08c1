"""The graph of SLIC superpixels."""

from dataclasses import dataclass

import numpy as np
import scipy.ndimage
import skimage.segmentation
import torch

from pyg_hsi.data.graph import SceneGraph
from pyg_hsi.errors import InputError
from pyg_hsi.transforms.builder import GraphBuilder
from pyg_hsi.transforms.regions import region_graph
from pyg_hsi.transforms.sampling import SAMPLE_PIXELS
from pyg_hsi.transforms.spectral import Projection, SpectralStatistics

_COMPONENTS = 3
_CLIP = 6  # spreads from the mean


@dataclass
class SLICGraph(GraphBuilder):
    """Turn a scene into a graph of superpixels, with the attributes of ``LabelRegionGraph``.

    SLIC runs on the leading principal components in units of their own spread, so the result
    depends neither on the range of the values nor on a few wild ones.

    Args:
        n_segments: Roughly how many superpixels to cut the valid pixels into.
        compactness: Higher values give squarer superpixels that follow the spectra less.
        quantile: The share of the edges to keep, most similar spectra first.
        device: Where the graph of a scene or an array is built and stays. SLIC runs on the CPU.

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

    def forward(self, pixels: SceneGraph) -> SceneGraph:
        """Group a graph of pixels into superpixels."""
        if not pixels.num_nodes:
            return region_graph(pixels, pixels.assignment, 1)
        spectra = pixels.x[:, :-2].detach().float()
        chosen = np.random.default_rng(0).permutation(len(spectra))[:SAMPLE_PIXELS]
        sample = spectra[chosen].cpu().numpy()
        project = unit_components(SpectralStatistics.from_pairs(sample, sample))
        parts = [project(part.cpu().numpy()) for part in spectra.split(SAMPLE_PIXELS)]
        image = pixels.to_image(spectra.new_tensor(np.concatenate(parts)))
        return self.group(pixels, image.cpu().numpy())

    def group(self, pixels: SceneGraph, image: np.ndarray) -> SceneGraph:
        """Group pixels by SLIC on ``image``, whose channels have a total variance of about 1."""
        if not (self.n_segments >= 1 and self.compactness > 0):
            raise InputError(f"n_segments and compactness must be positive; got {self}.")
        valid = pixels.mask().cpu().numpy()
        image = image.clip(-_CLIP, _CLIP)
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
